"""A server on loopback that answers as W&B's does, as far as logging a run needs."""

import gzip
import json
import re
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread


class StandIn(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs, self.history, self.summaries, self.exit_codes = {}, defaultdict(dict), {}, {}
        self.hangs_on, self.closed = None, Event()
        """A pattern: requests to such paths get no answer."""
        Thread(target=self.serve_forever, daemon=True).start()

    def stop(self):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that was killed is expected."""

    def graphql(self, query, variables):
        project = {"id": "p", "name": "gnngrid", "entity": {"id": "e", "name": "lab"}}
        name = variables.get("name")
        if "upsertBucket" in query:
            name = name or variables["id"]
            self.runs.setdefault(name, {}).update({key: value for key, value in variables.items() if value})
            bucket = {"id": name, "name": name, "displayName": name, "project": project}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if "historyLineCount" in query:
            lines = list(self.history[name].values())
            bucket = {
                "id": name,
                "name": name,
                "historyLineCount": len(lines),
                "eventsLineCount": 0,
                "logLineCount": 0,
                "historyTail": json.dumps(lines[-1:]),
                "eventsTail": "[]",
                "summaryMetrics": "{}",
                "config": "{}",
                "tags": [],
                "wandbConfig": '{"t": {}}',
            }
            return {"model": project | {"bucket": bucket if name in self.runs else None}}
        if "createRunFiles" in query:
            files = [{"name": each, "uploadUrl": f"{self.url}/upload"} for each in variables["files"]]
            return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
        return {
            "viewer": {"id": "u", "entity": "lab", "username": "user", "flags": "{}", "teams": {"edges": []}},
            "serverInfo": {"features": []},
        }

    def stream(self, name, body):
        files = body.get("files", {})
        if history := files.get("wandb-history.jsonl"):
            self.history[name].update(enumerate(history["content"], history["offset"]))
        if summary := files.get("wandb-summary.json"):
            self.summaries[name] = json.loads(summary["content"][-1])
        if body.get("complete"):
            self.exit_codes[name] = body["exitcode"]
        return {}

    def epochs(self, name):
        return [json.loads(line)["epoch"] for _, line in sorted(self.history[name].items())]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.hangs_on and re.search(self.server.hangs_on, self.path):
            self.server.closed.wait()
            return
        answer = {}
        if self.command == "POST" and self.path.endswith(("graphql", "file_stream")):
            sent = json.loads(
                gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
            )
            if self.path.endswith("graphql"):
                answer = {"data": self.server.graphql(sent["query"], sent.get("variables") or {})}
            else:
                answer = self.server.stream(self.path.split("/")[-2], sent)
        content = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_PUT(self):
        self.do_POST()

    def log_message(self, *_):
        pass

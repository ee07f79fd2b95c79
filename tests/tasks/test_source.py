import hashlib
import io
import pickle
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from gnngrid.tasks.data import DataError, Source, read_planetoid

FILES = {"a.txt": b"alpha\n" * 5000, "raw/b.txt": b"beta\n"}
SUMS = {name: hashlib.sha256(data).hexdigest() for name, data in FILES.items()}


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in FILES.items():
            archive.writestr(f"set/{name}", data)
    return buffer.getvalue()


def tarred():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in FILES.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.fixture
def server():
    state = SimpleNamespace(requests=[], cut=False, says_length=True)
    state.pages = {"/set.zip": zipped(), "/set.tar.gz": tarred(), "/a.txt": FILES["a.txt"]}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            body = state.pages.get(self.path, b"")
            self.send_response(200 if body else 404)
            if state.says_length:
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if state.cut else body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{http.server_port}"
        yield state
        http.shutdown()


@pytest.fixture(params=["set.zip", "set.tar.gz", "{file}"])
def source(request, server):
    files = {"a.txt": SUMS["a.txt"]} if request.param == "{file}" else SUMS
    return Source(["kind/set", "other/set"], f"{server.url}/{request.param}", files)


def expected(source):
    return {name: FILES[name] for name in source.files}


def cached_files():
    return [path for path in Path("cache/gnngrid").rglob("[!.]*") if path.is_file()]


def test_downloads_once(source, server):
    assert source.read() == source.read() == expected(source)
    assert len(server.requests) == 1


def test_jobs_that_start_together_share_one_download(source, server, monkeypatch):
    together = threading.Barrier(4)

    def lock(path):
        # Each of them has found the cache empty by now.
        together.wait()
        return FileLock(path)

    monkeypatch.setattr("gnngrid.tasks.data.source.FileLock", lock)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: source.read(), range(4))) == [expected(source)] * 4
    assert len(server.requests) == 1


@pytest.mark.parametrize("says_length", [True, False])
def test_a_cut_download_leaves_nothing_and_the_next_one_works(source, server, says_length):
    server.cut, server.says_length = True, says_length
    with pytest.raises(DataError, match="could not download"):
        source.read()
    assert cached_files() == []
    server.cut = False
    assert source.read() == expected(source)


def test_a_damaged_cache_is_fetched_again(source, server):
    source.read()
    (path,) = cached_files()
    path.write_bytes(path.read_bytes()[:100])
    assert source.read() == expected(source)
    assert len(server.requests) == 2


def test_a_download_with_other_content_is_refused(server):
    with pytest.raises(DataError, match="SHA-256 should be 000"):
        Source(["set"], f"{server.url}/set.zip", {"a.txt": "0" * 64}).read()
    assert cached_files() == []


def test_a_missing_page_is_named(server):
    with pytest.raises(DataError, match="404"):
        Source(["set"], f"{server.url}/gone.zip", SUMS).read()


def test_without_a_network_the_message_says_what_to_put_where(tmp_path, closed_port):
    source = Source(["kind/set"], f"http://127.0.0.1:{closed_port}/set.zip", SUMS)
    with pytest.raises(DataError) as error:
        source.read()
    folder = tmp_path / "cache/gnngrid/kind/set"
    assert all(part in str(error.value) for part in ("set.zip", source.url, str(folder), "GNNGRID_DATA"))
    (folder / "set.zip").write_bytes(zipped())
    assert source.read() == FILES


def put(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def test_the_data_folder_comes_first_and_is_never_written_to(source, server, tmp_path, monkeypatch):
    monkeypatch.setenv("GNNGRID_DATA", str(tmp_path / "data"))
    put(tmp_path / "data/other/set", FILES)
    before = sorted((tmp_path / "data").rglob("*"))
    assert source.read() == expected(source)
    assert server.requests == []
    assert Source(["absent"], source.url, source.files).read() == expected(source)
    assert sorted((tmp_path / "data").rglob("*")) == before


def test_a_data_folder_that_does_not_exist_is_an_error(source, monkeypatch):
    monkeypatch.setenv("GNNGRID_DATA", "mistyped")
    with pytest.raises(DataError, match="mistyped, which is not a folder"):
        source.read()


class MakesAFile:
    def __reduce__(self):
        return open, ("unpickled", "w")


@pytest.mark.parametrize("checksum", ["0" * 64, None])
def test_nothing_unverified_is_unpickled(checksum, server, tmp_path, monkeypatch):
    monkeypatch.setenv("GNNGRID_DATA", str(tmp_path))
    put(tmp_path / "cora", {"ind.cora.allx": pickle.dumps(MakesAFile())})
    with pytest.raises(DataError, match="SHA-256"):
        read_planetoid(Source(["cora"], f"{server.url}/{{file}}", {"ind.cora.allx": checksum}))
    assert not Path("unpickled").exists()

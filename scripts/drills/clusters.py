"""A real Ray cluster and a real Slurm, on loopback."""

import os
import secrets
import shlex
import subprocess
import time
from pathlib import Path

from common import contents, finish, start, unbroken

from gnngrid.harness import status
from gnngrid.harness.storage import store

GRID = ("variant=gcn,gat", "task=communities,family_tree", "seed=0,1", "train.epochs=60")
LONG_RUN = ("variant=gat", "train.epochs=8000", "train.patience=null", "wandb.mode=disabled")
SLURM_CONFIG = """
ClusterName=drill
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def serve(command: str) -> subprocess.Popen:
    with Path("servers.log").open("a") as log:
        return subprocess.Popen(shlex.split(command), stdout=log, stderr=log)


def wait_for(command: str, answer: str, count: int = 1) -> None:
    for _ in range(60):
        if subprocess.run(command.split(), capture_output=True, text=True).stdout.count(answer) == count:
            return
        time.sleep(1)
    raise TimeoutError(f"{command} never said {answer}:\n{Path('servers.log').read_text()[-3000:]}")


def stop(servers: list[subprocess.Popen]) -> None:
    for server in reversed(servers):
        server.terminate()
        server.wait()


def ray() -> str:
    os.environ |= {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    node = "--node-ip-address=127.0.0.1 --num-cpus=1 --object-store-memory=100000000 --block"
    servers = [serve(f"ray start --head --include-dashboard=false {node}")]
    wait_for("ray status --address=127.0.0.1:6379", " node_")
    # The second node has a name of its own, and an empty disk where the first has `private`.
    Path("private").mkdir()
    join = f"ray start --address=127.0.0.1:6379 {node} --min-worker-port=20000 --max-worker-port=21000"
    second = f"hostname second && mount -t tmpfs tmpfs private && exec {join}"
    servers.append(serve(f"unshare --mount --uts sh -c '{second}'"))
    wait_for("ray status --address=127.0.0.1:6379", " node_", 2)
    os.environ["RAY_ADDRESS"] = "127.0.0.1:6379"
    finish(*GRID, "launcher=ray", "results=on_ray", log="ray.log")
    hosts = [record.environment["host"] for record in store.load("on_ray")]
    assert contents("on_ray") == unbroken(*GRID) and len(set(hosts)) == 2, hosts
    assert start(*GRID, "launcher=ray", "results=private/results", log="hidden.log").wait() == 2
    (message,) = [line for line in Path("hidden.log").read_text().splitlines() if line.startswith("gnngrid:")]
    assert "cannot see the store" in message
    assert not any(Path(f"/proc/{servers[1].pid}/root{Path.cwd()}/private").iterdir())
    stop(servers)
    return (
        f"{hosts.count('second')} of {len(hosts)} runs on the second node; with the store hidden: {message}"
    )


def slurm() -> str:
    folder = Path("slurm").resolve()
    folder.mkdir()
    (folder / "slurm.conf").write_text(SLURM_CONFIG.format(folder=folder))
    (folder / "munge.key").write_bytes(secrets.token_bytes(128))
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    files = " ".join(f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
    servers = [serve(f"munged --foreground --force --socket={folder}/munge.socket {files}")]
    wait_for(f"munge --no-input --socket={folder}/munge.socket", "MUNGE")
    servers += [serve("slurmctld -D"), serve("slurmd -D -N localhost")]
    wait_for("sinfo", "idle")
    launcher = ("launcher=slurm", "hydra.launcher.cpus_per_task=1")
    finish(*GRID, *launcher, "results=on_slurm", log="slurm.log")
    assert contents("on_slurm") == unbroken(*GRID)
    finish(*GRID, *launcher, "--detach", "results=detached", log="slurm.log")
    seen = set()
    while waiting := {each.status for each in status("detached")} & {"queued", "running"}:
        seen |= waiting
        time.sleep(1)
    assert seen == {"queued", "running"} and contents("detached") == unbroken(*GRID), seen
    limit = ("hydra.launcher.timeout_min=2", "hydra.launcher.signal_delay_s=50", "checkpoint_seconds=5")
    finish(*LONG_RUN, *launcher, *limit, "results=requeued", log="slurm.log")
    requeues = "".join(path.read_text() for path in Path("requeued").rglob("*_log.out")).count("Requeued job")
    assert requeues and contents("requeued") == unbroken(*LONG_RUN)
    stop(servers)
    return f"8 runs in an array, waited for and detached; a long run was requeued {requeues} times"

"""What the drills share: running a grid, and comparing stores."""

import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

from gnngrid.harness.storage import store


def start(*words: str, log: str = "log") -> subprocess.Popen:
    with Path(log).open("a") as output:
        return subprocess.Popen(["gnngrid", "run", "-m", *words], stdout=output, stderr=output)


def finish(*words: str, log: str = "log") -> None:
    assert start(*words, log=log).wait() == 0, Path(log).read_text()[-3000:]


def contents(results: str) -> list[tuple]:
    names = ("curves.json", "weights.safetensors")
    return sorted(
        (record.identity, record.test, *((record.folder(results) / name).read_bytes() for name in names))
        for record in store.load(results)
    )


@cache
def unbroken(*words: str) -> list[tuple]:
    results = f"unbroken{abs(hash(words))}"
    finish(*words, "threads=1", f"results={results}", log="unbroken.log")
    return contents(results)


def require_trained_once(log: str) -> None:
    lines = Path(log).read_text().splitlines()
    assert max(Counter(line.split(":")[0] for line in lines if ": test " in line).values()) == 1

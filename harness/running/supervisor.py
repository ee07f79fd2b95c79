"""Outliving a run that kills its process, as one does that fills the memory: the command starts again."""

import multiprocessing
import os
import secrets
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from threading import Thread, Timer
from typing import Any

CRASHES = ("SIGKILL", "SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE")
EXIT_SECONDS = 10


@dataclass
class Call:
    """One call of a command, over all of its restarts."""

    grid: str = field(default_factory=lambda: f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(3)}")
    killed_by: str | None = None
    """The signal that ended the process before this one."""
    restarts: int = 0


_supervised: Call | None = None


def this_call() -> Call:
    return _supervised or Call()


def is_supervised() -> bool:
    return _supervised is not None


def supervised(command: Callable[[], int]) -> int:
    """Run the command in a child process. torch does not survive a fork, and must be imported later."""
    global _supervised
    _supervised = Call()
    # Nothing is written to this pipe: it closes when the parent ends, however that happens.
    watched, held = os.pipe()
    while child := os.fork():
        _forward_interrupts(child)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status >= 0 or signal.Signals(-status).name not in CRASHES:
            return status if status >= 0 else 128 - status
        _supervised.killed_by = signal.Signals(-status).name
        _supervised.restarts += 1
    os.close(held)
    Thread(target=lambda: (os.read(watched, 1), os._exit(1)), daemon=True).start()
    _interrupt_once()
    # Under any other method, libraries' locks start a tracker process, which complains of them after Ctrl-C.
    multiprocessing.set_start_method("fork")
    status = command()
    sys.stdout.flush()
    # On the way out W&B waits for its server, with no limit of its own.
    if status == 128 + signal.SIGINT:
        os._exit(status)
    deadline = Timer(EXIT_SECONDS, os._exit, [status])
    deadline.daemon = True
    deadline.start()
    return status


@cache
def end_with_parent(parent: int) -> None:
    """A worker of a command that was killed would go on through its queue, and then linger."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.getppid() == parent:
        Thread(target=watch, daemon=True).start()


def _forward_interrupts(child: int) -> None:
    def forward(number: int, _: Any) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, forward)


def _interrupt_once() -> None:
    """A terminal's Ctrl-C comes twice: directly, and through the parent."""
    last = -1.0

    def interrupt(*_: Any) -> None:
        nonlocal last
        if time.monotonic() - last > 1:
            last = time.monotonic()
            raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)

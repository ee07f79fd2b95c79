"""The process from which workers are forked. It imports torch once, while the command does the same."""

import multiprocessing
import multiprocessing.forkserver
import multiprocessing.resource_tracker
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any

_context: Any = multiprocessing.get_context("forkserver")


def start_fork_server() -> None:
    """Return at once. The server lasts as long as this process, so that a later grid finds it warm."""
    _context.set_forkserver_preload([f"{__package__}.preloaded"])
    multiprocessing.resource_tracker.ensure_running()
    # A terminal sends Ctrl-C to every process. The server and its workers inherit this block, and so
    # leave it to the command to stop them.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        multiprocessing.forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def forked(function: Callable[..., None], *arguments: Any) -> tuple[BaseProcess, Connection]:
    """Call `function(connection, *arguments)` in a new process, and return it with the other connection."""
    start_fork_server()
    own, theirs = _context.Pipe()
    process = _context.Process(target=function, args=(theirs, *arguments))
    # multiprocessing would run the caller's script again in the new process.
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        process.start()
    finally:
        sys.modules["__main__"] = script
        theirs.close()
    return process, own

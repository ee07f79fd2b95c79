"""A worker process. It trains the runs that the command sends it, and sends back all that it has to say."""

import io
import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from threading import Lock, Thread
from typing import Any

from threadpoolctl import threadpool_limits

from ..errors import UsageError
from ..identity.digests import code_of
from ..interval import Interval
from ..training.progress import Progress
from .hardware import peak_memory
from .spec import in_command, use_data

SECONDS_BETWEEN_REPORTS = 0.25


class _Relay(io.TextIOBase):
    """Stands for stdout or stderr. The command prints the lines, above its progress bar."""

    def __init__(self, stream: str, send: Callable[[str, Any], None]) -> None:
        self.stream = stream
        self.send = send
        self.unsent = ""

    def write(self, text: str) -> int:
        *lines, self.unsent = (self.unsent + text).split("\n")
        for line in lines:
            self.send(self.stream, line)
        return len(text)


def serve(connection: Connection, environment: dict[str, str]) -> None:
    """Answer the command's requests until it closes the connection, interrupts this process, or dies."""
    os.environ.clear()
    os.environ.update(environment)
    # As in the command's own process, so that libraries' locks leave nothing to clean up.
    multiprocessing.set_start_method("fork", force=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    Thread(target=_end_with_the_command, daemon=True).start()
    lock = Lock()

    def send(kind: str, content: Any) -> None:
        with lock:
            connection.send((kind, content))

    sys.stdout, sys.stderr = _Relay("stdout", send), _Relay("stderr", send)
    # NumPy and SciPy would each take all cores.
    with suppress(EOFError, ConnectionError, KeyboardInterrupt), threadpool_limits(1, "blas"), in_command():
        _answer(connection, send)
    os._exit(0)


def _answer(connection: Connection, send: Callable[[str, Any], None]) -> None:
    job: Any = None

    def report(interval: Interval, share: float, text: str) -> None:
        if interval.has_passed():
            send("epoch", (share, text, peak_memory()))

    while True:
        match pickle.loads(connection.recv_bytes()):
            case "job", job, with_own_code:
                job.join_grid()
                # Importing it all now keeps a later edit from reaching some of the grid's runs.
                for each in with_own_code:
                    code_of(*each)
            case "data", task, data:
                use_data(task, data)
            case "run", identity:
                Progress.listener = partial(report, Interval(SECONDS_BETWEEN_REPORTS, starts_due=True))
                try:
                    send("ended", job.run(identity))
                except UsageError as error:
                    send("error", error)


def _end_with_the_command() -> None:
    if (command := multiprocessing.parent_process()) is not None:
        command.join()
        os._exit(1)

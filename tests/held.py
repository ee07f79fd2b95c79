"""The command, held at a chosen point, so that a test can interrupt it without a race against the clock.

Usage: held.py PATTERN N WORDS... It stops before its Nth change to a file whose path matches the pattern.
"""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial

HELD = "held\n"


@contextmanager
def held(pattern, count, *words):
    """Gives the process once it has stopped there, and kills whatever is left of it afterwards."""
    with subprocess.Popen(
        [sys.executable, __file__, pattern, str(count), *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run that a script started in the background hands down an ignored SIGINT.
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert HELD in process.stderr, "the command ended before that point"
            yield process
        finally:
            process.kill()


def hold_at(pattern, count):
    def watch(event, arguments):
        nonlocal count
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if not (writes or event in ("os.rename", "os.remove", "os.mkdir", "shutil.rmtree")):
            return
        if threading.current_thread() is threading.main_thread() and re.search(pattern, str(arguments[0])):
            count -= 1
            if count == 0:
                print(HELD, end="", file=sys.stderr, flush=True)
                while True:
                    time.sleep(0.05)

    sys.addaudithook(watch)


if __name__ == "__main__":
    from gnngrid.harness.cli import console

    hold_at(sys.argv.pop(1), int(sys.argv.pop(1)))
    sys.exit(console())

"""Importing torch and DGL without Python's cycle collector, which would take a fifth of a short command."""

import gc

_is_paused = False


def pause_collector() -> None:
    """For the `gnngrid` program alone. A program that calls the Python functions keeps its own settings."""
    global _is_paused
    _is_paused = True
    gc.disable()


def resume_collector() -> None:
    """What was imported so far stays, and no later collection looks at it, the one at exit included."""
    global _is_paused
    if _is_paused:
        _is_paused = False
        gc.freeze()
        gc.enable()

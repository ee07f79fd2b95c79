"""The revision of each built-in part, which is part of a run's identity.

A class's `revision` is raised only when its maths, or the default of one of its arguments, changes: its
stored runs are then superseded, and run again. tests/harness/test_revisions.py notices such a change.
"""

from ... import controls, tasks, variants
from ...variants.stack.settings import Stack
from ..training.schedule import Training

_EXPORTED = [getattr(package, name) for package in (variants, controls, tasks) for name in package.__all__]
REVISIONS: dict[str, int] = {
    part.__name__: part.revision
    for part in (Stack, Training, *_EXPORTED)
    if hasattr(part, "revision") and part is not variants.MessagePassing
}

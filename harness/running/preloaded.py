"""Only the fork server imports this. Its workers share what it loads, and start with that done."""

import atexit
import os
from importlib import import_module

from ..startup import pause_collector, resume_collector

pause_collector()
import_module(f"{__package__}.worker")
import_module("wandb")
resume_collector()
# Unloading all that would keep the command's output open for another half second.
atexit.register(os._exit, 0)

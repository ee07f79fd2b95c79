"""The command line's commands as functions. Importing this does not import torch."""

from .checking import Finding, check
from .errors import UsageError
from .grid import run
from .listing import Entry, catalogue
from .ranking import Row, leaderboard
from .store import Record

__all__ = ["Entry", "Finding", "Record", "Row", "UsageError", "catalogue", "check", "leaderboard", "run"]

"""A file for each command: its Python function, its options, and what it prints.

A command imports what needs torch only after checking its arguments, so that a typo is reported at once.
"""

from collections.abc import Callable

type AddArgument = Callable[..., object]
"""The `add_argument` of a command's parser."""

"""Install DGL on Python 3.13 or later, for which it has no wheel.

DGL's compiled library does not depend on Python's version, so its wheel for 3.12 is installed.
"""

import subprocess
import sys
import sysconfig
from argparse import Namespace
from importlib.util import find_spec

from . import AddArgument

# The wheel's one extension module is left unused, and DGL then calls its library through ctypes.
WHEEL = ("dgl==2.1.0", "--python-version=3.12", "--only-binary=:all:", "--no-deps")


def add_arguments(add: AddArgument) -> None:
    """This command has no options of its own."""


def execute(arguments: Namespace) -> int:
    if find_spec("dgl"):
        return 0
    target = sysconfig.get_path("platlib")
    return subprocess.call([sys.executable, "-m", "pip", "install", "--quiet", *WHEEL, f"--target={target}"])

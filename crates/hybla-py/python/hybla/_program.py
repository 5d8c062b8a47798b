"""The `hybla` command. It undoes what Python's start did to the process, and runs the program."""

import os
import signal
import sys
from typing import NoReturn

from . import _native


def main() -> NoReturn:
    # Python leaves a SIGINT that was ignored at the start as it is, and so does the program.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    _fill_closed_streams()
    _native.run_program(sys.argv)


def _fill_closed_streams() -> None:
    """As Rust does before `main`, so that no file takes a stream's number and gets its messages."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)

"""Starts CUDA while NumPy is being imported, if the program's text shows that it cannot tell.

The start fixes the settings and the visible devices, loads a cuBLAS that another library might
clash with, and denies CUDA to forked children. Any other program starts it with its large calls.
"""

import os
import sys
from types import ModuleType

from .. import _imports, _native

# They use no CUDA, set none of its variables or ours, and fork only if the program says so.
_HARMLESS = {
    "numpy",
    "scipy",
    "sklearn",
    "pandas",
    "matplotlib",
    "joblib",
    "threadpoolctl",
    "hybla",
}
_TELLING_WORDS = (
    r"environ|(put|unset)env|affinity|fork|multiprocessing|ProcessPool|\b(ctypes|importlib|runpy)\b"
    r"|\b(__import__|exec|eval)\("
)

_command: str | None = None


def arrange() -> None:
    """Must be called before the program, which may change `sys.argv`."""
    global _command
    if sys.argv[0] == "-c":
        _command = sys.orig_argv[-len(sys.argv)]
    _imports.watch(_start, extensions_of=["numpy"])


def _start(_first_extension: ModuleType) -> None:
    _imports.unwatch(_start)
    choice = os.environ.get("HYBLA_EARLY_START") or "auto"
    if choice not in ("auto", "0", "1"):
        raise ValueError(f"HYBLA_EARLY_START is {choice!r}, but must be auto, 0 or 1")
    devices = os.environ.get("HYBLA_DEVICES", "").strip().lower()
    if choice == "0" or devices.startswith(("cpu", "emulated")):
        return
    if choice == "1" or _program_cannot_tell():
        _native.start_gpus_early()


def _program_cannot_tell() -> bool:
    program = vars(sys.modules["__main__"])
    frame, line = sys._getframe(), 0
    while frame.f_back is not None:
        frame = frame.f_back
        if frame.f_globals is program:
            line = frame.f_lineno
    try:
        if _command is not None:
            return cannot_tell(_command, line)
        # A pipe cannot be read twice.
        if not os.path.isfile(program["__file__"]):
            return False
        with open(program["__file__"], "rb") as file:
            return cannot_tell(file.read(), line)
    except (KeyError, OSError, SyntaxError, ValueError, RecursionError):
        return False


def cannot_tell(source: str | bytes, line: int) -> bool:
    """Whether a program that has come to this line goes on the same if CUDA is started now."""
    import ast
    import re

    lasting = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.Import, ast.ImportFrom)
    for statement in ast.parse(source).body:
        nodes = list(ast.walk(statement))
        imports = [each.name for n in nodes if isinstance(n, ast.Import) for each in n.names]
        imports += [
            "." if n.level else n.module or "" for n in nodes if isinstance(n, ast.ImportFrom)
        ]
        if {name.partition(".")[0] for name in imports} - _HARMLESS - sys.stdlib_module_names:
            return False
        is_past = (statement.end_lineno or line) < line
        matters = not is_past or any(isinstance(node, lasting) for node in nodes)
        if matters and re.search(_TELLING_WORDS, ast.unparse(statement)):
            return False
    return True

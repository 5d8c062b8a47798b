"""Lists in the summary the large calls of slow functions for which Hybla has no routine."""

import contextlib
import functools
import inspect
from types import CodeType, FunctionType, ModuleType

from . import functions, summary
from .guards import guarded

# `scipy.linalg.eigvals` is built on `eig`.
FUNCTIONS = {
    "numpy.linalg": ("eig", "eigvals"),
    "scipy.linalg": ("eig", "schur", "qz", "ordqz", "hessenberg", "rq"),
}

_codes: dict[FunctionType, CodeType] = {}


def count_in(module: ModuleType) -> None:
    least = functions.smallest_call() ** 2
    for name in FUNCTIONS[module.__name__]:
        function = inspect.unwrap(getattr(module, name))
        if isinstance(function, FunctionType) and function not in _codes:
            operand = function.__code__.co_varnames[0]
            count = functools.partial(_count, f"{module.__name__}.{name}")
            # A function without its source only goes unlisted.
            with contextlib.suppress(LookupError):
                code = guarded(function, {operand: least}, count)
                _codes[function], function.__code__ = function.__code__, code


def _count(name: str, _arguments: object) -> None:
    summary.declined(name, "Hybla has no such routine")


def restore() -> None:
    while _codes:
        function, code = _codes.popitem()
        function.__code__ = code

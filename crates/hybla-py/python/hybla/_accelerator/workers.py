"""Installs Hybla in the workers of multiprocessing and of joblib.

A forked one has it already. Any other is sent its pickled `Process`, which holds a copy of the
settings of its parent's. So an entry in those reaches every way of starting a worker.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import summary

MODULE = "multiprocessing.process"


class _Passenger:
    def __reduce__(self) -> tuple[Callable[[], "_Passenger"], tuple[()]]:
        summary.note("Calls in worker processes are not counted.")
        return _arrive, ()


def _arrive() -> _Passenger:
    from .installation import begin

    begin()
    return _Passenger()


def reach(process: ModuleType) -> None:
    settings: Any = getattr(process.current_process(), "_config", None)
    if not isinstance(settings, dict):
        return summary.unreached("worker processes", "this Python starts them in an unknown way")
    if process.active_children():
        summary.unreached("the workers that are running", "they were started before install()")
    settings["hybla"] = _Passenger()


def restore() -> None:
    if process := sys.modules.get(MODULE):
        getattr(process.current_process(), "_config", {}).pop("hybla", None)

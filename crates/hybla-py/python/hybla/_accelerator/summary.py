"""What Hybla took, what it left to the original functions, and what it could not reach."""

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._native import Report


@dataclass
class Tally:
    """The calls of one routine."""

    calls: int = 0
    seconds: float = 0.0
    flops: float = 0.0
    device_flops: float = 0.0


is_kept = False
routines: dict[str, Tally] = {}
refusals: Counter[tuple[str, str]] = Counter()
gaps: dict[str, str] = {}


def keep() -> None:
    """Until this is called, no call is recorded."""
    global is_kept
    is_kept = True


def taken(name: str, seconds: float, report: "Report | None" = None) -> None:
    """Records a call that ran on Hybla."""
    if not is_kept:
        return
    tally = routines.setdefault(name, Tally())
    tally.calls += 1
    tally.seconds += seconds
    if report is not None:
        tally.flops += report.flops
        tally.device_flops += report.flops * report.gpu_share


def declined(name: str, reason: str) -> None:
    """Records a large call that went to the original function."""
    if is_kept:
        refusals[name, reason] += 1


def unreached(what: str, why: str) -> None:
    """Warns, once, of something that stays as it was."""
    if what not in gaps:
        gaps[what] = why
        warnings.warn(f"Hybla cannot reach {what}: {why}", RuntimeWarning, stacklevel=2)

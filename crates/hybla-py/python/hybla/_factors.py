"""What the dense factor objects share."""

from . import _native
from ._arrays import working_dtype
from ._operands import Operand, to_native
from ._runtime import Runtime, native_runtime


class DenseFactors:
    """Factors never change, so any number of threads may solve with them at once."""

    def __init__(self, a: Operand, method: str, runtime: Runtime | None) -> None:
        self._dtype, self._shape = working_dtype(a.dtype), (a.shape[0], a.shape[1])
        self._native = _native.Factors(native_runtime(runtime), method, to_native(a, self._dtype))
        self._rcond: float | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of A."""
        return self._shape

    @property
    def report(self) -> _native.Report:
        """The time of the factorization, and what ran where."""
        return self._native.report

    def rcond(self) -> float:
        """An estimate of 1 / (‖A‖₁‖A⁻¹‖₁), for a square A or for the R of a tall one's QR.

        A solution loses about -log₁₀ of it in digits.

        >>> hybla.lu_factor([[1, 0], [0, 4]]).rcond()
        0.25
        """
        if self._rcond is None:
            self._rcond = self._native.rcond()
        return self._rcond

    def __repr__(self) -> str:
        return f"<hybla.{type(self).__name__} of shape {self._shape} and dtype {self._dtype}>"

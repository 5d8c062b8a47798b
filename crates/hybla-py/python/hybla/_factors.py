"""What the dense factor objects share."""

from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, as_scalar, working_dtype
from ._inverse import SlogdetResult, sign_and_log
from ._operands import Operand, as_sides, require_square, solve_in, to_native
from ._runtime import Runtime, native_runtime


class Factorization:
    """Factors never change, so any number of threads may use them at once."""

    def __init__(
        self, a: Operand, method: str, runtime: Runtime | None, lower: bool = True
    ) -> None:
        self._dtype, self._shape = working_dtype(a.dtype), (a.shape[0], a.shape[1])
        matrix = to_native(a, self._dtype)
        self._native = _native.Factors(native_runtime(runtime), method, matrix, bool(lower))

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of A."""
        return self._shape

    @property
    def report(self) -> _native.Report:
        """The time of the factorization, and what ran where."""
        return self._native.report

    def __repr__(self) -> str:
        return f"<hybla.{type(self).__name__} of shape {self._shape} and dtype {self._dtype}>"


class DenseFactors(Factorization):
    """Factors that solve systems."""

    _rcond: float | None = None

    def rcond(self) -> float:
        """An estimate of 1 / (‖A‖₁‖A⁻¹‖₁), for a square A or for the R of a tall one's QR.

        A solution loses about -log₁₀ of it in digits.

        >>> hybla.lu_factor([[1, 0], [0, 4]]).rcond()
        0.25
        """
        if self._rcond is None:
            self._rcond = self._native.rcond()
        return self._rcond

    def inv(self) -> Array:
        """A⁻¹, for a square A. To apply it, `solve` is faster and more accurate.

        >>> hybla.lu_factor([[2, 2], [0, 4]]).inv().tolist()
        [[0.5, -0.25], [0.0, 0.25]]
        """
        require_square(self.shape)
        return self._native.inverse()

    def det(self) -> Any:
        """The determinant of a square A, as `hybla.det` gives it."""
        require_square(self.shape)
        return as_scalar(self._native.det(), self._dtype)

    def slogdet(self) -> SlogdetResult:
        """Its sign and the logarithm of its modulus, as `hybla.slogdet` gives them."""
        require_square(self.shape)
        return sign_and_log(self._native.slogdet(), self._dtype)

    def _solve(self, b: ArrayLike, trans: str = "N") -> Operand:
        sides = as_sides(b, self.shape[0])
        return solve_in(self._dtype, sides, lambda sides: self._native.solve(sides, trans))

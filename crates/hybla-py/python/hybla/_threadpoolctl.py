"""Lets threadpoolctl, and so scikit-learn, limit Hybla's threads as it does any BLAS's."""

from threadpoolctl import LibController, register

from . import _native
from ._runtime import default_runtime


class PackageController(LibController):  # type: ignore[misc]
    """Controls the default runtime. The others have settings of their own."""

    user_api = "blas"
    internal_api = "hybla"
    filename_prefixes = ("_native",)
    check_symbols = ("hybla_extension_module",)

    def get_num_threads(self) -> int:
        return default_runtime().threads

    def set_num_threads(self, num_threads: int) -> None:
        # The other libraries take any number without an error.
        if num_threads > 0:
            default_runtime().threads = min(num_threads, 4096)

    def get_version(self) -> str:
        return _native.__version__


class DropInController(LibController):  # type: ignore[misc]
    """Controls libhybla_blas.so, if the process has loaded it."""

    user_api = "blas"
    internal_api = "hybla"
    filename_prefixes = ("libhybla_blas",)
    check_symbols = ("hybla_set_num_threads",)

    def get_num_threads(self) -> int:
        return int(self.dynlib.hybla_get_num_threads())

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.hybla_set_num_threads(num_threads)

    def get_version(self) -> None:
        return None


register(PackageController)
register(DropInController)

"""Python imports this in the process that `python -m hybla` becomes, before it runs the program."""

import importlib
import importlib.util
import os
import sys


def restore_surroundings() -> None:
    folder = os.path.dirname(__file__)
    sys.path.remove(folder)
    sys.path_importer_cache.pop(folder, None)
    for name in [name for name in os.environ if name.startswith("PYTHON")]:
        del os.environ[name]
    for name in [name for name in os.environ if name.startswith("_HYBLA_PYTHON")]:
        os.environ[name.removeprefix("_HYBLA_")] = os.environ.pop(name)
    # The first process may have found the package in its working directory.
    if importlib.util.find_spec("hybla") is None:
        sys.path.append(os.path.normpath(os.path.join(folder, "../../..")))


def forget_hidden_modules(earlier: set[str]) -> None:
    """The program may have a `token.py`, say, which our imports of that name must not hide."""
    is_in_cwd = sys.argv[0] in ("", "-", "-c", "-m")
    folder = "" if is_in_cwd else os.path.dirname(os.path.realpath(sys.argv[0]))
    for name in set() if sys.flags.safe_path else sys.modules.keys() - earlier:
        if name != "hybla" and os.path.isfile(os.path.join(folder, f"{name}.py")):
            del sys.modules[name]


try:
    restore_surroundings()
    earlier_modules = set(sys.modules)
    from hybla._accelerator.installation import install_for_runner

    install_for_runner(report=bool(os.environ.pop("_HYBLA_REPORT")))
    forget_hidden_modules(earlier_modules)
except Exception as error:  # noqa: BLE001
    # Python would go on without Hybla.
    print(f"python -m hybla: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    os._exit(1)

# The system's own module of this name takes our place. If there is none, Python expects the error.
del sys.modules[__name__]
importlib.import_module(__name__)

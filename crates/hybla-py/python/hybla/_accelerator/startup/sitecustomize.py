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


try:
    restore_surroundings()
    from hybla._accelerator.installation import install_for_runner

    install_for_runner(report=bool(os.environ.pop("_HYBLA_REPORT")))
except Exception as error:  # noqa: BLE001
    # Python would go on without Hybla.
    print(f"python -m hybla: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    os._exit(1)

# The system's own module of this name takes our place. If there is none, Python expects the error.
del sys.modules[__name__]
importlib.import_module(__name__)

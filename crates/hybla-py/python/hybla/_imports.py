"""Calls back once certain modules have been imported, so that Hybla need not import them."""

import importlib
import sys
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Callback = Callable[[ModuleType], None]

_watches: dict[Callback, tuple[Collection[str], Collection[str]]] = {}


def watch(
    callback: Callback, *, names: Collection[str] = (), extensions_of: Collection[str] = ()
) -> None:
    """Shows `callback` each module with one of `names`, and each extension module of some packages.

    It sees those that are there now, the extensions first, and later ones before their importer
    does. It may see a module more than once.
    """
    _watches[callback] = names, extensions_of
    for extension in loaded_extensions(extensions_of):
        callback(extension)
    for name in filter(sys.modules.get, names):
        # This waits for an import that another thread began before the watch.
        callback(importlib.import_module(name))


def unwatch(callback: Callback) -> None:
    _watches.pop(callback, None)


def loaded_extensions(packages: Collection[str]) -> list[ModuleType]:
    loaded = sys.modules.copy().items()
    return [it for name, it in loaded if name.partition(".")[0] in packages and is_extension(it)]


def is_extension(module: ModuleType) -> bool:
    return _is_shared_object(getattr(module, "__spec__", None))


def _is_shared_object(spec: ModuleSpec | None) -> bool:
    return spec is not None and str(spec.origin).endswith(".so")


def _callbacks(name: str, is_shared_object: bool) -> list[Callback]:
    package = name.partition(".")[0]
    return [
        callback
        for callback, (names, packages) in _watches.copy().items()
        if name in names or (is_shared_object and package in packages)
    ]


class _Finder:
    """Finds nothing itself, but puts a `_Loader` around what the other finders find."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not _callbacks(name, is_shared_object=True):
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None and _callbacks(name, _is_shared_object(spec)):
                    spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for a module's loader until the module runs, which sees only its own."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        for callback in _callbacks(self._spec.name, _is_shared_object(self._spec)):
            callback(module)


# It is never removed, since another thread's import might then skip a finder.
sys.meta_path.insert(0, _Finder())

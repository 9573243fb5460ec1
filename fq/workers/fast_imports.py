"""Starting a worker sooner. Most of its start goes on importing classes that its libraries never use here."""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType

# Generated packages that import a module for each of an API's hundreds of types.
_GENERATED = ("openai.types", "anthropic.types", "langsmith.types")
# Packages of which fq needs one module, and whose top imports all the others.
_BARELY_USED = ("langgraph_sdk", "langchain_openai", "langchain_openai.chat_models")
_EXPORTS = re.compile(r"^from (?!__future__)([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_INERT = re.compile(r'^(?:#.*|from __future__ .*|""".*"""|__version__ = ".*"|__all__ = \[[^]]*\])', re.MULTILINE)


def speed_up_imports(*, redis: bool) -> None:
    """Call it before the libraries are imported."""
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True  # a model's validator is built at its first use
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # its optional command line, with rich
    sys.meta_path.insert(0, _LazyPackageFinder())
    if not redis and "redis" not in sys.modules:
        sys.modules["redis"] = None  # type: ignore[assignment]  # Huey imports it if it can
        import_module("huey")
        del sys.modules["redis"]


class _LazyPackageFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_GENERATED) or name in _BARELY_USED else None
        if spec and spec.origin and spec.submodule_search_locations:
            spec.loader = _LazyPackageLoader(name, spec.origin)
        return spec


class _LazyPackageLoader(SourceFileLoader):
    """A package that only re-exports names imports each when it is asked for. Any other is loaded as usual."""

    def exec_module(self, module: ModuleType) -> None:
        source = self.get_data(self.path).decode()
        rest = _EXPORTS.sub("", source)
        if _INERT.sub("", rest).strip() or "from . import" in source:
            super().exec_module(module)
            return
        homes = {
            words[-1]: (home, words[0])
            for home, names in _EXPORTS.findall(source)
            for words in map(str.split, names.strip("()").split(","))
            if words
        }

        def find(name: str) -> object:
            if name not in homes:
                # The real package would have imported its submodules on the way.
                if not name.startswith("_") and find_spec(f"{module.__name__}.{name}"):
                    return import_module(f".{name}", module.__name__)
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            home, original = homes[name]
            setattr(module, name, found := getattr(import_module(home, module.__name__), original))
            return found

        vars(module).update(__getattr__=find, __all__=list(homes))
        exec(rest, vars(module))

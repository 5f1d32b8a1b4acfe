"""Finds parts, which make themselves known when their module is imported: ours, and plug-ins'."""

from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from pkgutil import walk_packages
from typing import TypeVar

from radstudy.runtime.errors import RadstudyError

Class = TypeVar("Class", bound=type)


@cache
def import_modules(package: str) -> None:
    """Import every module below a package, in alphabetical order."""
    for module in walk_packages(import_module(package).__path__, f"{package}."):
        import_module(module.name)


def register(known: dict[str, Class], name: str, new: Class) -> None:
    """Give a class a name that is free. It may replace itself, as when a notebook's cell reruns."""
    first, second = (f"{c.__module__}.{c.__qualname__}" for c in (known.get(name, new), new))
    if first != second:
        raise RadstudyError(f"the name '{name}' is taken by {first}, so {second} needs its own")
    known[name] = new


@cache
def _plugins() -> EntryPoints:
    return entry_points(group="radstudy.parts")


@cache
def load_plugins() -> None:
    """Import the module that each installed package names for its parts."""
    for plugin in _plugins():
        try:
            plugin.load()
        except Exception as error:
            raise RadstudyError(
                f"the plug-in {plugin.dist.name if plugin.dist else plugin.name} cannot be loaded: "
                f"{error}. Mend it, or uninstall it."
            ) from error


def plugin_versions() -> dict[str, str]:
    """By the name of its package, the version of each plug-in."""
    return dict(sorted((one.dist.name, one.dist.version) for one in _plugins() if one.dist))


def plugin_packages() -> list[str]:
    """The name by which each plug-in's package is imported."""
    return sorted({plugin.module.partition(".")[0] for plugin in _plugins()})


def plugin_sources() -> list[Path]:
    """The Python files of the plug-ins, which an author edits without changing the version."""
    load_plugins()
    sources: list[Path] = []
    for name in plugin_packages():
        module = import_module(name)
        inside = [
            path for top in getattr(module, "__path__", ()) for path in Path(top).rglob("*.py")
        ]
        sources += sorted(inside) or [Path(str(module.__file__))]
    return sources

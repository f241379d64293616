"""Who spread a post, from whom, and how far will it go.

Start with :func:`read`, then :func:`report`, or :func:`reconstruct` for single answers.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Names load on first use, so that importing the package costs nothing.
_MODULES = {
    "forecast": "forecast",
    "parents": "trees.parents",
    "popularity": "popularity",
    "rate": "spread.rate",
}
_HOMES = {
    "CascadenceError": "base.errors",
    "Corpus": "corpus.corpus",
    "collect": "collecting.collect",
    "compare": "trees.comparison",
    "convert": "corpus.reading",
    "demo": "demonstration",
    "fan_chart": "reporting.fans",
    "generate": "synthetic",
    "inspect": "corpus.inspection",
    "read": "corpus.reading",
    "reconstruct": "trees.reconstruction",
    "remove": "trees.removal",
    "report": "reporting.report",
    "shape": "trees.shapes",
    "simulate": "spread.simulation",
    "spreaders": "trees.ranking",
    "watch": "collecting.watch",
    "write_study": "reporting.study",
}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES | _HOMES)

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"{__name__}.{_MODULES[name]}")
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__

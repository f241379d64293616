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

if TYPE_CHECKING:
    from cascadence import forecast as forecast
    from cascadence import popularity as popularity
    from cascadence.base.errors import CascadenceError as CascadenceError
    from cascadence.collecting.collect import collect as collect
    from cascadence.collecting.watch import watch as watch
    from cascadence.corpus.corpus import Corpus as Corpus
    from cascadence.corpus.inspection import inspect as inspect
    from cascadence.corpus.reading import convert as convert
    from cascadence.corpus.reading import read as read
    from cascadence.demonstration import demo as demo
    from cascadence.reporting.fans import fan_chart as fan_chart
    from cascadence.reporting.report import report as report
    from cascadence.reporting.study import write_study as write_study
    from cascadence.spread import rate as rate
    from cascadence.spread.simulation import simulate as simulate
    from cascadence.synthetic import generate as generate
    from cascadence.trees import parents as parents
    from cascadence.trees.comparison import compare as compare
    from cascadence.trees.ranking import spreaders as spreaders
    from cascadence.trees.reconstruction import reconstruct as reconstruct
    from cascadence.trees.removal import remove as remove
    from cascadence.trees.shapes import shape as shape
else:
    __all__ = sorted(_MODULES | _HOMES)

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"{__name__}.{_MODULES[name]}")
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__

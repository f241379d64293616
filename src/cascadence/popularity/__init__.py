"""Will a message be reshared, and how much? And does its text matter, or only who posts it?"""

from cascadence.popularity.content import Comparison, compare
from cascadence.popularity.evaluation import Evaluation, evaluate
from cascadence.popularity.model import PopularityModel, fit
from cascadence.popularity.scoring import predict, predictions

load = PopularityModel.load

__all__ = [
    "Comparison",
    "Evaluation",
    "PopularityModel",
    "compare",
    "evaluate",
    "fit",
    "load",
    "predict",
    "predictions",
]

"""How big a running cascade gets.

:func:`predict` and :func:`curves` work with no model, or with one from :func:`fit`.
:func:`evaluate` says how far to trust either. :func:`cascadence.fan_chart` draws the curves.
"""

from cascadence.forecast.evaluation import Backtest, evaluate
from cascadence.forecast.fitting import fit
from cascadence.forecast.model import ForecastModel
from cascadence.forecast.prediction import curves, predict
from cascadence.forecast.running import forecast_running

__all__ = ["Backtest", "ForecastModel", "curves", "evaluate", "fit", "forecast_running", "predict"]

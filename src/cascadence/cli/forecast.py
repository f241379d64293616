"""``cascadence forecast``: how big a running cascade gets."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from cascadence.cli.commands import command, group
from cascadence.cli.options import Model, Seed
from cascadence.cli.output import ModelOutput, Output
from cascadence.cli.source import Source

if TYPE_CHECKING:
    import polars as pl

app = group("How big will a running cascade get?", name="forecast")

Horizon = Annotated[
    str | None,
    Option(metavar="DURATION", help="Forecast to this age.  [default: the model's, or 24h]"),
]


@command(app, example="cascadence forecast fit past.parquet --horizon 24h -o forecast.json")
def fit(
    source: Source,
    output: ModelOutput,
    horizon: Annotated[
        str, Option(metavar="DURATION", help="The greatest age that the model forecasts to.")
    ] = "24h",
    seed: Seed = 0,
) -> None:
    """Learn from past cascades how new ones grow."""
    from cascadence import forecast

    model = forecast.fit(
        source.read_all(), horizon=horizon, since=source.since, until=source.until, seed=seed
    )
    output.model(model)


@command(
    app,
    example="cascadence forecast predict post.jsonl --size 1000 --chart fan.pdf\n"
    "cascadence forecast predict today.parquet --model forecast.json --observe 1h -o sizes.csv",
)
def predict(
    source: Source,
    output: Output,
    model: Model = None,
    observe: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="Forecast each cascade from this age.  [default: all that the data holds]",
        ),
    ] = None,
    horizon: Horizon = None,
    size: Annotated[
        int | None, Option(metavar="N", help="Also give the chance of reaching N reshares.")
    ] = None,
    method: Annotated[
        str | None,
        Option(
            metavar="hawkes|seismic",
            help="Without a model: a self-exciting process (the default), or SEISMIC's final size.",
        ),
    ] = None,
    curves: Annotated[
        str | None, Option(metavar="FILE", help="Also write each running cascade's curve.")
    ] = None,
    chart: Annotated[
        str | None,
        Option(metavar="FILE", help="Also draw the six that grow most, as .svg, .png or .pdf."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Each cascade's reshares at the horizon, with an 80% interval. Needs no model."""
    from cascadence.forecast.prediction import Forecaster
    from cascadence.formats.outputs import check_output, check_picture, write_table

    output.check()
    if curves:
        check_output(curves)
    if chart:
        check_picture(chart)
    forecaster = Forecaster.of(
        source.read_all(),
        model,
        observe=observe,
        horizon=horizon,
        size=size,
        method=method,
        since=source.since,
        until=source.until,
    )
    forecasts = forecaster.forecasts()
    if chart:
        from cascadence.reporting.fans import draw_fans, leading

        draw_fans(forecaster, leading(forecasts, 6)["root"]).save(chart)
    if curves:
        write_table(forecaster.curves(), curves)
    output.table(
        forecasts,
        forecaster.description,
        *forecaster.cautions(forecasts),
        view=_with_spelled_ages,
        method=forecaster.method,
        horizon=forecaster.observation.horizon,
    )


def _with_spelled_ages(forecasts: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    from cascadence.base.units import spell_duration

    ages = pl.Series([spell_duration(age) for age in forecasts["age"]], dtype=pl.String)
    return forecasts.drop("horizon").with_columns(age=ages)


@command(app, example="cascadence forecast evaluate past.parquet --observe 1h --horizon 24h")
def evaluate(
    source: Source,
    output: Output,
    model: Model = None,
    observe: Annotated[
        list[str] | None,
        Option(
            metavar="DURATION", help="An age to forecast from; repeat it.  [default: 10m, 1h, 6h]"
        ),
    ] = None,
    horizon: Horizon = None,
    min_observed: Annotated[
        int, Option(metavar="N", help="Score cascades with at least N reshares at that age.")
    ] = 10,
    seed: Seed = 0,
) -> None:
    """Backtest: fit on earlier cascades, and score later ones beside baselines.

    The test period begins at --since; by default it holds the latest 15% of the cascades.
    """
    from cascadence import forecast
    from cascadence.formats.outputs import write_table

    output.check()
    backtest = forecast.evaluate(
        source.read_all(),
        model,
        observe=observe and [age for ages in observe for age in ages.split(",")],
        horizon=horizon,
        min_observed=min_observed,
        since=source.since,
        until=source.until,
        seed=seed,
    )
    if output.output:
        write_table(backtest.scores, output.output)
    output.show(backtest.summary())

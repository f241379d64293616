"""Popularity on real corpora. Every choice in the methods was made on weeks before these."""

import cascadence as cc


def run(bench):
    stream, london = (
        bench.shared(f"data/{name}/events.parquet") for name in ("twitter-stream", "london")
    )
    if stream is None:
        bench.record("popularity on real data", "skipped: CASCADENCE_SHARED is not set")
        return

    def at_least(job, value, must, aim):
        bench.record(job, f"{value:.3f}", f"{must} (aim: {aim})", value >= must)

    def content(name, done):
        bench.record(f"{name}: text against account", done.content.evidence)

    done = cc.popularity.evaluate(
        cc.read(stream, chains="exact"), horizon=None, since="2013-07-01", folds=4
    )
    *others, default = done.binary.iter_rows(named=True)
    for row in others:
        figures = (row[name] for name in ("f1", "average_precision", "first_average_precision"))
        bench.record(
            f"stream, {row['method']}: F1, AP, AP of first messages",
            ", ".join(f"{figure:.3f}" for figure in figures),
        )
    at_least("stream, default: average precision", default["average_precision"], 0.76, 0.80)
    at_least("stream, default: F1", default["f1"], 0.68, 0.72)
    at_least("stream, default: first messages", default["first_average_precision"], 0.47, 0.53)
    bench.record("stream, default: calibration error", f"{default['calibration_error']:.3f}")
    content("stream", done)

    done = cc.popularity.evaluate(london, since="2020-04-13", folds=4)
    reached = done.classes["average_precision"]
    at_least("london, default: average precision, any reshare", reached[1], 0.79, 0.82)
    at_least("london, default: average precision, 100 or more", reached[2], 0.38, 0.45)
    bench.record(
        "london, default: calibration error", f"{done.binary['calibration_error'][-1]:.3f}"
    )
    for method, score in done.binary.select("method", "average_precision")[[1, -2]].rows():
        bench.record(f"london, {method}: average precision", f"{score:.3f}")
    content("london", done)

"""Every feature at three sizes ten times apart, and the main ones on unusual shapes."""

from functools import partial
from itertools import pairwise

import cascadence as cc
from benchmarks import shapes

SIZES = (10_000, 100_000, 1_000_000)

# For each feature: its command's words, and the same through the API. Fits come before their uses.
FEATURES = {
    "convert": ([], lambda c, out: cc.convert(c, out / "events.parquet")),
    "inspect": ([], lambda c, out: cc.inspect(c)),
    "trees": ([], lambda c, out: cc.reconstruct(c).table()),
    "shape": ([], lambda c, out: cc.shape(c)),
    "spreaders": ([], lambda c, out: cc.spreaders(c)),
    "remove": (["--top", 10], lambda c, out: cc.remove(c, top=10)),
    "parents fit": ([], lambda c, out: cc.parents.fit(c)),
    "rate fit": ([], lambda c, out: cc.rate.fit(c)),
    "rate predict": ([], lambda c, out: cc.rate.predict(c, out / "rate.json")),
    "popularity fit": ([], lambda c, out: cc.popularity.fit(c)),
    "popularity predict": ([], lambda c, out: cc.popularity.predict(c, out / "popularity.json")),
    "forecast fit": ([], lambda c, out: cc.forecast.fit(c)),
    "forecast predict": (
        ["--observe", "1h"],
        lambda c, out: cc.forecast.predict(c, out / "forecast.json", observe="1h"),
    ),
    "report": ([], lambda c, out: cc.report(c, out / "report.html")),
}
SHAPES = {
    shapes.tiny_cascades: ("shape", "spreaders", "report"),
    shapes.one_giant_cascade: ("trees", "spreaders", "report"),
    shapes.celebrities: ("spreaders", "remove"),
    shapes.long_texts: ("convert", "popularity fit"),
    shapes.small_files: ("convert",),
}


def run(bench):
    bench.command("demo")  # So that nothing below waits for the compiler.
    for feature in FEATURES:
        _grow(bench, shapes.ordinary, feature, _command)
        _grow(bench, shapes.ordinary, feature, _api)
    for shape, features in SHAPES.items():
        for feature in features:
            _grow(bench, shape, feature, _command)


def _grow(bench, shape, feature, way):
    sizes = [bench.scaled(size) for size in SIZES]
    folders = [bench.input(f"{shape.__name__}-{size}", partial(shape, size=size)) for size in sizes]
    timings = [way(bench, feature, folder) for folder in folders]
    steepest = max(large.seconds / small.seconds for small, large in pairwise(timings))
    name = f"`{feature}`, {shape.__name__.replace('_', ' ')}, {'API' if way is _api else 'command'}"
    bench.record(name, " / ".join(map(str, timings)), "12x a step", steepest <= 12)


def _command(bench, feature, folder):
    words, model = feature.split(), folder / f"{feature.split()[0]}.json"
    line = [*words, folder / "events", *FEATURES[feature][0]]
    line += ["--follows", folder / "follows"] * (folder / "follows").exists()
    line += ["--model", model] * ("predict" in words)
    output = model if "fit" in words else "out.html" if feature == "report" else "out.parquet"
    return bench.command(*line, "-o", output)


def _api(bench, feature, folder):
    def call():
        FEATURES[feature][1](cc.read(folder / "events", follows=folder / "follows"), folder)

    # The first call also loads libraries and kernels, which a running process has done already.
    return bench.call(call, repeats=2 if folder.name.endswith(f"-{bench.scaled(SIZES[0])}") else 1)

"""Run the benchmarks: ``python -m benchmarks [TOPIC ...] [--scale 0.1]``."""

import argparse
import pkgutil
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import topics
from benchmarks.harness import Bench


def main():
    names = [module.name for module in pkgutil.iter_modules(topics.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("topics", nargs="*", help=f"default: all of {', '.join(names)}")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full input sizes")
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path(tempfile.gettempdir(), "cascadence_benchmarks"),
        help="where generated inputs are kept",
    )
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.folder.resolve(), options.scale)
    for name in options.topics or names:
        print(f"\n## {name}\n\n| job | measured | target | met |\n|---|---|---|---|", flush=True)
        import_module(f"benchmarks.topics.{name}").run(bench)


if __name__ == "__main__":
    main()

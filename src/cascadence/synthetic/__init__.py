"""Generated corpora with known parents, for the demo, tests and benchmarks."""

from cascadence.synthetic.corpora import Generated, Recipe, generate, write_generated
from cascadence.synthetic.giant import single_cascade

__all__ = ["Generated", "Recipe", "generate", "single_cascade", "write_generated"]

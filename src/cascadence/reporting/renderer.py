"""Rendering charts in a second process, while the analyses run in this one.

The renderer takes half a second to start and holds the interpreter lock, so a thread is no help.
A process pool would import the user's script again.
"""

import json
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from cascadence.base.errors import OutputError
from cascadence.reporting.charts import Chart

_PROGRAM = """
import json, sys, vl_convert
vl_convert.vegalite_to_svg({"mark": "point"})
for line in sys.stdin:
    print(json.dumps(vl_convert.vegalite_to_svg(line, allowed_base_urls=[])), flush=True)
"""


class Renderer(ExitStack):
    """Use it in a ``with`` block, and take its results before leaving."""

    def __init__(self) -> None:
        super().__init__()
        # -P keeps files in the user's folder from standing in for modules. In its own session the
        # process does not hear Ctrl-C, which is this one's to handle.
        self._process = self.enter_context(
            subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        )
        self._courier = ThreadPoolExecutor(1)
        self.callback(self._courier.shutdown, cancel_futures=True)
        self.callback(self._process.kill)

    def svg(self, chart: Chart) -> Future[str]:
        """The chart without its title, which the page sets as a heading."""
        return self._courier.submit(self._exchange, json.dumps(chart.spec | {"title": ""}))

    def _exchange(self, spec: str) -> str:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(spec.encode() + b"\n")
        self._process.stdin.flush()
        if not (reply := self._process.stdout.readline()):
            raise OutputError("The process that draws charts stopped. Has memory run out?")
        return str(json.loads(reply))

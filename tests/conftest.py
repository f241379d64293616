import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from cascadence.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora (data/) and sample files (samples/)."""
    if "CASCADENCE_SHARED" not in os.environ:
        pytest.skip("CASCADENCE_SHARED names no folder of real data")
    return Path(os.environ["CASCADENCE_SHARED"])


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys):
    """Runs the command in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    yield run
    log = logging.getLogger("cascadence")
    log.handlers, log.propagate = [], True

import pytest

import cascadence as cc
from tests.spread.planted import planted


@pytest.fixture(scope="package")
def events():
    return planted(4000)


@pytest.fixture(scope="package")
def model(events):
    return cc.rate.fit(events)


@pytest.fixture(scope="package")
def generated():
    return cc.generate(6000, seed=3)


@pytest.fixture(scope="package")
def files(generated, tmp_path_factory):
    """The command-line arguments that name the generated events and their full graph."""
    folder = tmp_path_factory.mktemp("generated")
    generated.events.write_parquet(folder / "events.parquet")
    generated.follows.write_parquet(folder / "follows.parquet")
    return folder / "events.parquet", "--follows", folder / "follows.parquet"

import pytest

import cascadence as cc
from tests.popularity.invented import day, planted


@pytest.fixture(scope="session")
def events():
    return planted()


@pytest.fixture(scope="session")
def model(events):
    return cc.popularity.fit(events, until=day(14), classes=[1, 3, 1000])

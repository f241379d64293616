import pytest

import cascadence as cc
from tests.forecast import invented


@pytest.fixture(scope="session")
def past():
    return invented.corpus(500)


@pytest.fixture(scope="session")
def model(past):
    return cc.forecast.fit(past, until=invented.at(25 * invented.DAY))

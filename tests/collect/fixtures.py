"""Fixtures for any test that collects: each service on loopback, and nothing else reachable."""

import pytest

from cascadence.collecting import client
from tests.collect import loopback
from tests.collect.bluesky_server import BlueskyServer
from tests.collect.world import World
from tests.collect.x_server import TOKEN, XServer


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    for name, value in loopback.unset_addresses().items():
        monkeypatch.setenv(name, value)
    for name in ("X_BEARER_TOKEN", "TWITTER_BEARER_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(client, "FIRST_BACKOFF_SECONDS", 0.002)
    attempts = []
    loopback.confine(attempts)
    yield attempts
    loopback.confine(None)
    assert not attempts


@pytest.fixture
def bluesky(loopback_only, monkeypatch):
    """Set ``bluesky.world`` before the first request, for another cascade."""
    with BlueskyServer(World()) as server:
        for name, address in server.settings.items():
            monkeypatch.setenv(f"CASCADENCE_{name.upper()}", address)
        yield server


@pytest.fixture
def x(loopback_only, monkeypatch):
    with XServer(World()) as server:
        monkeypatch.setenv("CASCADENCE_X_API", server.address)
        monkeypatch.setenv("X_BEARER_TOKEN", TOKEN)
        yield server

from tests.collect.fixtures import bluesky, loopback_only, x  # noqa: F401

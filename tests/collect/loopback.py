"""Keeping a process off every network but loopback.

``python -m tests.collect.loopback ARGUMENTS`` runs the command under that rule.
"""

import os
import socket
import sys

_ADDRESSES = ("BLUESKY_API", "BACKLINKS", "PLC_DIRECTORY", "X_API", "JETSTREAM")
_DEAF = socket.socket()
_DEAF.bind(("127.0.0.1", 0))
_attempts = None


class LeftLoopback(BaseException):
    """Not an Exception, so that no retry loop can swallow it."""


def _audit(event, arguments):
    if _attempts is None:
        return
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto"):
        host = arguments[1][0]
    else:
        return
    if host != "127.0.0.1":
        _attempts.append(host)
        raise LeftLoopback(host)


sys.addaudithook(_audit)


def confine(attempts):
    """Stop each look-up of, and connection to, another host before it is made, and list it."""
    global _attempts
    _attempts = attempts


def unset_addresses():
    """Settings that point every service at a port of this process, where nothing listens."""
    port = _DEAF.getsockname()[1]
    return {"no_proxy": "*", "NO_PROXY": "*"} | {
        f"CASCADENCE_{name}": f"{'ws' if name == 'JETSTREAM' else 'http'}://127.0.0.1:{port}"
        for name in _ADDRESSES
    }


if __name__ == "__main__":
    from cascadence.cli import main

    confine([])
    os.environ.update(unset_addresses() | dict(os.environ))
    main()

"""Bluesky's own schemas, in an independent validator."""

import json


def validator(shared):
    from lexrpc.base import Base

    files = (shared / "samples" / "lexicons").rglob("*.json")
    return Base(lexicons=[json.loads(file.read_text()) for file in files], validate=True)

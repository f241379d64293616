"""Collecting a cascade from its post's address, and watching Bluesky's live stream."""

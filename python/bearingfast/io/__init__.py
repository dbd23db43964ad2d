"""Recordings from users' files, and the lists that describe them."""

from bearingfast.io.entry import Entry
from bearingfast.io.facts import Facts, Time
from bearingfast.io.manifest import read_manifest
from bearingfast.io.reading import read, read_channels
from bearingfast.io.recording import Recording

__all__ = ["Entry", "Facts", "Recording", "Time", "read", "read_channels", "read_manifest"]

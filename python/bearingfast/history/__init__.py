"""A measuring point compared with its own first recordings: on a route, or live."""

from bearingfast.history.result import Check, Rise, Trend
from bearingfast.history.route import trend
from bearingfast.history.stream import Block, Watcher
from bearingfast.history.table import write_csv

__all__ = ["Block", "Check", "Rise", "Trend", "Watcher", "trend", "write_csv"]

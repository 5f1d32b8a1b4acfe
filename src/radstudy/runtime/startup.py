"""Shortens the life of a process that radstudy has to itself."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """Imports make many objects and no garbage, yet walking them slows a command by a quarter."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)

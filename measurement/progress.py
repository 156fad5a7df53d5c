"""Progress messages. The library only logs; the command line and Dagster decide where to."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

log = logging.getLogger("measurement")
TICK_SECONDS = 5


@contextmanager
def ticking(work: str) -> Iterator[None]:
    """Shows that a long step, which has nothing to say itself, is still going."""
    began, done = time.monotonic(), Event()

    def tick() -> None:
        while not done.wait(TICK_SECONDS):
            log.info("%s: %.0f s so far.", work, time.monotonic() - began)

    Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()

"""The command line. Exit 0 is success, 2 a fault in the user's input, 1 anything else."""

import atexit
import gc
import logging
import sys
import time
from collections.abc import Sequence
from importlib import import_module

from measurement.cli.parser import parse
from measurement.errors import InputError, OperationError
from measurement.progress import log

INTERRUPTED = 130


class _Progress(logging.Handler):
    """To standard error, with the seconds since the command began."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._began = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        seconds = time.monotonic() - self._began
        print(f"[{seconds:4.0f}s] {record.getMessage()}", file=sys.stderr, flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    args = parse(sys.argv[1:] if arguments is None else arguments)
    # Importing the libraries makes a million objects that last. Collecting among them is waste.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    progress = _Progress()
    log.addHandler(progress)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        # Each command's libraries load only when it runs.
        return getattr(import_module(f"measurement.cli.{args.module}"), args.command)(args)
    except (InputError, OperationError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("Interrupted. The next run carries on from here.", file=sys.stderr)
        return INTERRUPTED
    finally:
        log.removeHandler(progress)
        log.propagate = True

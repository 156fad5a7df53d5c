"""Progress messages. The library only logs; the command line and Dagster decide where to."""

import logging

log = logging.getLogger("measurement")

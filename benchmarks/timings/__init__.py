"""Time and memory of every feature, through Python, the command line and Dagster.

    python -m benchmarks.timings --sizes small usual --record timings.jsonl

Each job is a new process on its own copy of a project, so it finds no result already stored. One
`measurement run` for each size makes the fit that the other jobs share, and Dagster's step times
are read from that same run.
"""

"""The figures as Markdown."""

from collections.abc import Iterable, Sequence

from benchmarks.records import Row
from benchmarks.timings.jobs import FEATURES, INTERFACES, JOBS, REFRESH, Job
from benchmarks.timings.worker import OVERHEAD

Results = dict[str, dict[str, Row]]  # by size, then by job; a job that failed has an empty row

HEADLINES = {
    ("help", "cli"): ("`--help`", 0.3),
    ("read:auto", "cli"): ("`read`, not yet stored, with its page", 3),
    ("plan", "cli"): ("`plan` with a new budget", 3),
    ("idle_run", "cli"): ("`run` with nothing to do", 5),
    ("tick:first", "dagster"): ("Sensor tick, the first of its process", 1),
    ("tick:idle", "dagster"): ("Sensor tick, nothing new", 1),
    ("tick:edited_test", "dagster"): ("Sensor tick after an experiment was edited", 1),
    ("demo", "cli"): ("`demo`, already compiled", 60),
    ("refresh", "cli"): ("First `run`, with three experiments", 180),
}
OVERHEAD_TARGET = 20
ONLY_HEADLINES = ("help", "idle_run", "tick", "demo")
LEGEND = """Cells are elapsed s / CPU s, children included / peak GB of all processes together.
Python is the first call in a new process, with its inputs loaded. The command line is the whole
process; for a calibration mode, that is a whole `run`. Dagster is the step, with its MLflow run and
charts; the structural fit's step also reads the third test. A backtest has one fold, and a grade
one brand. Targets are for elapsed time at the usual size. A * includes compiling a model."""
JOB_OF: dict[tuple[str, str], Job] = {cell: job for job in JOBS for cell in job.cells}


def markdown(results: Results) -> str:
    sections = [LEGEND, _headlines(results), *(_features(*item) for item in results.items())]
    return "\n\n".join(filter(None, [*sections, _parts(results)]))


def _headlines(results: Results) -> str:
    rows = [
        [title, *(_cell(jobs, cell) for jobs in results.values()), f"{target} s"]
        for cell, (title, target) in HEADLINES.items()
        if any(JOB_OF[cell].name in jobs for jobs in results.values())
    ]
    return _table(["Work", *map(str.capitalize, results), "Target"], rows)


def _features(size: str, jobs: dict[str, Row]) -> str:
    rows = [
        [name.replace(":", ", "), *(_cell(jobs, (name, interface)) for interface in INTERFACES)]
        for name in FEATURES
        if not name.startswith(ONLY_HEADLINES)
    ]
    return _table([size.capitalize(), *INTERFACES.values()], [row for row in rows if any(row[1:])])


def _parts(results: Results) -> str:
    runs = {size: row["parts"] for size, jobs in results.items() if (row := jobs.get(REFRESH.name))}
    groups = {name: [name] for parts in runs.values() for name in sorted(parts)}
    groups[f"Dagster, dbt and MLflow together (target {OVERHEAD_TARGET} s)"] = list(OVERHEAD)
    rows = [
        [title, *(_seconds([parts[name] for name in names]) for parts in runs.values())]
        for title, names in groups.items()
    ]
    return _table(["Part of the first `run`", *map(str.capitalize, runs)], rows if runs else [])


def _cell(jobs: dict[str, Row], cell: tuple[str, str]) -> str:
    if cell not in JOB_OF or (row := jobs.get(JOB_OF[cell].name)) is None:
        return ""
    if not row:
        return "failed"
    figures = row["spans"][JOB_OF[cell].cells[cell]]
    return f"{_seconds([figures])} / {figures['gb']:.2f}{' *' * row['compiled']}"


def _seconds(figures: Sequence[dict[str, float]]) -> str:
    totals = (sum(one[name] for one in figures) for name in ("elapsed", "cpu"))
    return " / ".join(
        f"{total:.{2 if total < 1 else 1 if total < 100 else 0}f}" for total in totals
    )


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if lines[1:] else ""

"""What is timed. A job is one process, and fills one or more cells of the tables."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from measurement.config.model import Calibration, ModelSettings

INTERFACES = {"python": "Python", "cli": "Command line", "dagster": "Dagster"}
METHODS = ("auto", "tbr", "gbr", "trimmed_match", "sc", "ascm", "sdid")
USUAL_MODE = ModelSettings().calibration
TEST = "q3"
TICKS = ("first", "idle", "edited_test")
FOLDER = "{folder}"
WHOLE = "whole"
WORKER = ("-m", "benchmarks.timings.worker")

State = Literal["none", "files", "loaded", "refreshed"]


@dataclass(frozen=True)
class Job:
    """`cells` gives, for each (feature, interface), the span of the job that is its figure.

    The job runs on a copy of the project as it `needs` it. That copy is kept if it `makes` a state.
    """

    name: str
    arguments: tuple[str, ...]
    needs: State
    cells: dict[tuple[str, str], str] = field(default_factory=dict)
    makes: State | None = None


def _command(feature: str, needs: State, name: str, *flags: str, makes: State | None = None) -> Job:
    arguments = ("-m", "measurement", name, FOLDER, *flags)
    return Job(f"{feature} by cli", arguments, needs, {(feature, "cli"): WHOLE}, makes)


def _python(feature: str, needs: State) -> Job:
    arguments = (*WORKER, "call", FOLDER, *feature.split(":"))
    return Job(f"{feature} by python", arguments, needs, {(feature, "python"): "call"})


def _dagster(feature: str, needs: State, step: str) -> Job:
    arguments = (*WORKER, "launch", FOLDER, *feature.split(":"))
    return Job(f"{feature} by dagster", arguments, needs, {(feature, "dagster"): step})


def _refit(mode: str) -> Job:
    cells = {(f"calibration:{mode}", "cli"): WHOLE, (f"calibration:{mode}", "dagster"): "mmm"}
    return Job(f"calibration:{mode} by run", (*WORKER, "run", FOLDER, mode), "refreshed", cells)


_STEPS = {
    "load": "warehouse",
    "check": "dataset",
    "structural": "experiment",
    f"calibration:{USUAL_MODE}": "mmm",
    "next_test": "next_test",
    "report": "report",
    "refresh": "steps",
}
REFRESH = Job(
    "refresh",
    (*WORKER, "run", FOLDER),
    "files",
    {(feature, "dagster"): step for feature, step in _STEPS.items()}
    | dict.fromkeys([("refresh", "cli"), (f"calibration:{USUAL_MODE}", "cli")], WHOLE),
    makes="refreshed",
)
_TICKS = {(f"tick:{name}", "dagster"): name for name in TICKS}
JOBS = (
    Job("help", ("-m", "measurement", "--help"), "none", {("help", "cli"): WHOLE}),
    _python("load", "files"),
    _command("load", "files", "check", makes="loaded"),
    _python("check", "files"),
    _command("check", "loaded", "check"),
    _python("design", "loaded"),
    _command("design", "loaded", "design", "--channels", "social", "--kind", "go_dark"),
    _dagster("design", "loaded", "test_design"),
    *(
        job
        for method in METHODS
        for job in (
            _python(f"read:{method}", "loaded"),
            _command(f"read:{method}", "loaded", "read", TEST, "--method", method),
            _dagster(f"read:{method}", "loaded", "experiment"),
        )
    ),
    _python("structural", "loaded"),
    *(_python(f"calibration:{mode}", "loaded") for mode in get_args(Calibration)),
    REFRESH,
    *(_refit(mode) for mode in get_args(Calibration) if mode != USUAL_MODE),
    _python("backtest", "loaded"),
    _command("backtest", "loaded", "backtest", "--folds", "1"),
    _python("plan", "refreshed"),
    _command("plan", "refreshed", "plan", "--budget-change", "0.1"),
    _dagster("plan", "refreshed", "custom_plan"),
    _python("next_test", "refreshed"),
    _python("grade", "loaded"),
    _command("grade", "loaded", "grade", "--brands", "1"),
    _python("report", "refreshed"),
    _python("charts", "refreshed"),
    _python("reload", "refreshed"),
    _command("idle_run", "refreshed", "run"),
    Job("ticks", (*WORKER, "ticks", FOLDER), "refreshed", _TICKS),
    _command("demo", "none", "demo"),
)
FEATURES = tuple(dict.fromkeys(feature for job in JOBS for feature, _ in job.cells))

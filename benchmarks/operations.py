"""What the commands, a refresh and a sensor tick cost, on a project of the usual size."""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

TEST_DAYS, COOLDOWN_DAYS = 28, 14


def write_project(folder: Path, geos: int, seed: int) -> None:
    """Three years of days and eight channels, the first of which went dark three times."""
    import numpy as np

    from measurement import Experiment, simulation
    from measurement.storage.atomic import write_files
    from measurement.workflow.demo import DEMO_SETTINGS, brand_files

    brand = simulation.geo_brand(seed, geos=geos, channels=8, daily=True)
    data, tests = brand.data, []
    spend = data.spend.copy()
    groups = np.array_split(np.random.default_rng(seed).permutation(geos), 4)
    for number, first in enumerate((490, 700, 910)):
        spend[groups[number], first : first + TEST_DAYS, 0] = 0
        start, end, last = data.dates[
            first + np.array([0, TEST_DAYS - 1, TEST_DAYS + COOLDOWN_DAYS - 1])
        ]
        treated = [data.geos[position] for position in groups[number]]
        dates = {"start": start, "end": end, "cooldown_end": last}
        tests.append(
            Experiment(id=f"q{number}", channels=data.channels[:1], treated=treated, **dates)
        )
    kpi = data.kpi + (brand.media(spend) - brand.media(data.spend)).sum(axis=2)
    tested = replace(brand, data=replace(data, kpi=kpi, spend=spend), experiments=tuple(tests))
    write_files(folder, brand_files(tested, DEMO_SETTINGS))


def cpu() -> float:
    """Of this process and of the children that have ended."""
    return sum(os.times()[:4])


def timed(label: str, *command: object) -> str:
    began, spent = time.monotonic(), cpu()
    done = subprocess.run([sys.executable, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{label} failed:\n{done.stdout}{done.stderr}")
    print(f"{label:28}{cpu() - spent:7.2f} CPU s{time.monotonic() - began:8.2f} s", flush=True)
    return done.stdout


def run_by_parts(folder: Path) -> None:
    """`measurement run`, with its CPU time split by the innermost part that is at work."""
    from measurement.cli import main
    from measurement.storage import store, tracking, warehouse
    from measurement.workflow import files

    parts: dict[str, float] = defaultdict(float)
    stack, mark = ["Dagster, imports and the rest"], [0.0]

    def switch(change: Callable[[], object]) -> None:
        parts[stack[-1]] += cpu() - mark[0]
        mark[0] = cpu()
        change()

    def watch(owner: Any, name: str, part: str) -> None:
        function = getattr(owner, name)

        def watched(*arguments: Any, **keywords: Any) -> Any:
            switch(lambda: stack.append(part))
            try:
                return function(*arguments, **keywords)
            finally:
                switch(stack.pop)

        setattr(owner, name, watched)

    watch(store.Store, "compute", "statistics, with storing them")
    watch(warehouse.Build, "run_dbt", "dbt")
    watch(tracking.Tracker, "log", "MLflow")
    for name in ("charts", "page", "refresh_files", "fit_files"):
        watch(files, name, "pages, charts and tables")
    from measurement.intake import staging

    watch(staging, "stage", "reading the files")
    status = main(["run", str(folder)])
    switch(stack.pop)
    print(json.dumps(parts))
    sys.exit(status)


def sensor_ticks(folder: Path) -> None:
    """With the definitions loaded as Dagster's code server loads them."""
    import dagster as dg

    os.environ["MEASUREMENT_PROJECTS"] = str(folder)
    from measurement.assets.definitions import defs as definitions

    [sensor] = definitions.sensors or ()
    with dg.DagsterInstance.from_config(str(folder / ".measurement" / "dagster")) as instance:

        def tick(label: str) -> None:
            spent = cpu()
            sensor.evaluate_tick(
                dg.build_sensor_context(definitions=definitions, instance_ref=instance.get_ref())
            )
            print(f"{label:28}{cpu() - spent:7.2f} CPU s")

        tick("tick, the first")
        tick("tick, nothing new")
        for label in ("tick, first edited file", "tick, next edited file"):
            with (folder / "experiments" / "q2.yaml").open("a") as file:
                file.write("# edited\n")
            tick(label)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--geos", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, command = Path(scratch, "brand"), ("-m", "measurement")
        write_project(folder, args.geos, args.seed)

        def call(function: str) -> tuple[object, ...]:
            code = f"from benchmarks.operations import *; {function}(Path(sys.argv[1]))"
            return "-c", code, folder

        timed("--help", *command, "--help")
        parts = json.loads(timed("run, the first", *call("run_by_parts")).splitlines()[-1])
        for part, seconds in sorted(parts.items(), key=lambda item: -item[1]):
            print(f"  {part:32}{seconds:6.1f}")
        timed("run, nothing to do", *command, "run", folder)
        timed("read, stored", *command, "read", folder, "q2")
        timed("read, another method", *command, "read", folder, "q2", "--method", "tbr")
        timed("plan, new limits", *command, "plan", folder, "--budget-change", "0.1")
        print(timed("the ticks' process", *call("sensor_ticks")), end="")


if __name__ == "__main__":
    main()

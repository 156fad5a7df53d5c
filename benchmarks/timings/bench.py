"""Runs jobs on copies of one size's project, and keeps the states that later jobs start from."""

import json
import shutil
import sys
import textwrap
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import measurement as ms
from benchmarks.meter import Span, meter
from benchmarks.records import Row, run_once
from benchmarks.timings.brands import SHORT_FIT, tested_brand, write_project
from benchmarks.timings.jobs import FOLDER, JOBS, WHOLE, WORKER, Job, State
from measurement.storage.atomic import remove, staged
from measurement.workflow.project import Project

SAMPLED = ("refresh", "structural", "calibration", "backtest", "grade", "demo")


@cache
def compile_models() -> None:
    """The same machine code serves every size, so a small fit fills the cache."""
    brand = tested_brand("small", 0)
    ms.fit_mmm(brand.data, brand.experiments, **SHORT_FIT)


@dataclass(frozen=True)
class Bench:
    size: str
    seed: int
    short_fit: bool
    work: Path
    record: Path
    unfinished: set[str] = field(default_factory=set)  # so that a failed fit is not made again

    def timed(self, job: Job) -> Row:
        """The job's figures, from the record if it has them. A failure is not recorded."""
        project = () if job.needs == "none" else (self.size, self.seed, self.short_fit)
        case = (job.name, *project)
        return run_once(lambda *_: self._run(job), [case], self.record)[case]

    def _place(self, name: str) -> Path:
        return self.work / f"{self.size}-{self.seed}{'-short' * self.short_fit}" / name / "brand"

    def _state(self, state: State) -> Path:
        folder = self._place(state)
        if state == "files":
            if not folder.exists():
                with staged(folder) as draft:
                    write_project(draft, self.size, self.seed, self.short_fit)
            return folder
        [maker] = [job for job in JOBS if job.makes == state]
        self.timed(maker)
        if not folder.exists():
            self._run(maker)
        # As any first command after loading leaves it.
        project = Project(folder)
        project.warehouse.refresh()
        _ = project.calendar
        return folder

    def _copy(self, state: State) -> Path:
        """Its data is a link, since copied files would have to be loaded again."""
        source, folder = None if state == "none" else self._state(state), self._place("copy")
        remove(folder)
        if source:
            shutil.copytree(source, folder, symlinks=True)
            remove(folder / "data")
            (folder / "data").symlink_to((source / "data").resolve())
        return folder

    def _run(self, job: Job) -> Row:
        if job.name in self.unfinished:
            raise ChildProcessError(f"It needs {job.name}, which failed.")
        self.unfinished.add(job.name)
        folder = self._copy(job.needs)
        if job.name.startswith(SAMPLED):
            compile_models()
        print(f"{self.size}: {job.name}", end="", file=sys.stderr, flush=True)
        done = meter([folder if argument == FOLDER else argument for argument in job.arguments])
        progress = [line for line in done.err.splitlines(True) if line.startswith("[")]
        print(f", {done.whole.ended - done.whole.began:.1f} s", file=sys.stderr)
        sys.stderr.write(textwrap.indent("".join(progress), "  "))
        is_worker = job.arguments[: len(WORKER)] == WORKER
        told = json.loads(done.out.splitlines()[-1]) if is_worker else {"spans": {}}
        spans = {name: Span(*span) for name, span in told["spans"].items()} | {WHOLE: done.whole}
        if job.makes:
            with staged(self._place(job.makes)) as draft:
                folder.rename(draft)
        remove(folder)
        self.unfinished.remove(job.name)
        figures = {name: done.figures(span) for name, span in spans.items()}
        return told | {"spans": figures, "compiled": "Compiling the model" in done.err}

import sys
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmarks import timings
from benchmarks.records import Row
from benchmarks.timings.bench import Bench
from benchmarks.timings.brands import SIZES
from benchmarks.timings.jobs import FEATURES, INTERFACES, JOBS, Job
from benchmarks.timings.tables import HEADLINES, markdown

# "read" stands for each of read:auto, read:tbr and so on.
GROUPS = {name.partition(":")[0] for name in FEATURES}


def parse() -> Namespace:
    parser = ArgumentParser("python -m benchmarks.timings", description=timings.__doc__)
    names = ["headlines", *sorted(GROUPS | set(FEATURES))]
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--features", nargs="+", choices=names, default=FEATURES, metavar="NAME",
                        help=", ".join(names))  # fmt: skip
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--seed", type=int, default=1000, help="under 1000 is for tuning")
    about = "stop each sampler after a few draws, to see what the rest costs"
    parser.add_argument("--short-fit", action="store_true", help=about)
    about = "JSON lines, with the projects in a folder beside it; start a new one after any change"
    parser.add_argument("--record", type=Path, help=about)
    return parser.parse_args()


def is_chosen(job: Job, options: Namespace) -> bool:
    return any(
        {name, name.partition(":")[0], "headlines" * ((name, interface) in HEADLINES)}
        & set(options.features)
        for name, interface in job.cells
        if interface in options.interfaces
    )


def attempt(bench: Bench, job: Job) -> Row:
    try:
        return bench.timed(job)
    except ChildProcessError as error:
        print(f"\n{job.name} failed:\n{error}", file=sys.stderr)
        return {}


def main() -> int:
    options, results = parse(), {}
    jobs = [job for job in JOBS if is_chosen(job, options)]
    with tempfile.TemporaryDirectory() as scratch:
        record = (options.record or Path(scratch, "timings.jsonl")).resolve()
        work = record.with_suffix(".projects")
        for size in options.sizes:
            bench = Bench(size, options.seed, options.short_fit, work, record)
            results[size] = {job.name: attempt(bench, job) for job in jobs}
    print(markdown(results))
    return int(not all(row for rows in results.values() for row in rows.values()))


raise SystemExit(main())

"""How far two more ordinary weeks move each ROAS, and how often the gate would stop a refresh."""

from argparse import ArgumentParser
from collections.abc import Callable

import pandas as pd

from measurement import simulation
from measurement.changes import FitInputs, explain_changes
from measurement.config.model import ModelSettings
from measurement.config.operations import RefreshSettings
from measurement.mmm import MMMFit, fit_mmm

WEEKS = 2
POPULATIONS: dict[str, Callable[[int], simulation.Brand]] = {
    "standard": simulation.standard_brand,
    "hard": simulation.hard_brand,
    "geo": lambda seed: simulation.geo_brand(seed, geos=20),
    "demo": simulation.demo_brand,
}


def fit(inputs: FitInputs) -> MMMFit:
    return fit_mmm(inputs.data, inputs.evidence, seed=inputs.seed)


def case(brand: simulation.Brand) -> dict[str, float]:
    data = brand.data
    finished = tuple(test for test in brand.experiments if test.last_day <= data.last_day.date())
    old, new = (
        FitInputs(part, finished, (), ModelSettings(), 0)
        for part in (data.between(None, data.dates[-1 - WEEKS]), data)
    )
    fits = fit(old), fit(new)
    changes = explain_changes(fits, (old, new), fit, RefreshSettings())
    return {
        "largest_move_sd": changes.table["in_sd"].abs().max(),
        "waits_for_approval": bool(changes.jumps),
        "refused": not fits[1].passed,
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--population", choices=POPULATIONS, default="standard")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--count", type=int, default=100)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.count)
    cases = pd.DataFrame([case(POPULATIONS[args.population](seed)) for seed in seeds])
    moves = cases["largest_move_sd"]
    print(
        f"{args.population}: {(moves <= 0.5).sum()} of {len(cases)} brands moved no ROAS by more "
        f"than half its SD. Largest move per brand: median {moves.median():.2f} SD, worst "
        f"{moves.max():.2f}. Waiting for approval: {cases['waits_for_approval'].sum()}. "
        f"Refused: {cases['refused'].sum()}."
    )


if __name__ == "__main__":
    main()

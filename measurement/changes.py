"""Why each channel's ROAS moved between two fits.

The inputs are changed one kind at a time, from the old fit's to the new one's, with a fit after
each. So the causes add up to the whole change, and a single cause costs no extra fit.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from measurement.config.model import ModelSettings
from measurement.config.operations import RefreshSettings
from measurement.dataset import Dataset
from measurement.errors import InputError, name_key
from measurement.experiment import Experiment, LiftStudy
from measurement.names import counted
from measurement.progress import log

if TYPE_CHECKING:
    from measurement.mmm import MMMFit

CAUSES = ("restated_data", "new_weeks", "experiments", "settings", "sampler_noise")
# A step within this many Monte Carlo standard errors cannot be told from the sampler's noise.
NOISE_LIMIT = 2.0


@dataclass(frozen=True, eq=False)
class FitInputs:
    data: Dataset
    evidence: tuple[Experiment | LiftStudy, ...]
    others: tuple[Experiment, ...]
    settings: ModelSettings
    seed: int
    release: str = ""


@dataclass(frozen=True, eq=False)
class Changes:
    """`table` is by channel: before, after, change, one column for each of `CAUSES`, main_cause,
    in_sd (the change in posterior SDs of the earlier fit) and unexplained_jump. A channel that
    only one fit has is NaN in the other, and its main cause is "added" or "removed".
    """

    table: pd.DataFrame
    notes: tuple[str, ...]  # what differs between the two fits' inputs, a sentence each

    @property
    def jumps(self) -> tuple[str, ...]:
        return tuple(self.table.index[self.table["unexplained_jump"]])

    def describe(self, channel: str) -> str:
        row = self.table.loc[channel]
        cause = row["main_cause"].replace("_", " ")
        return f"{channel} went from {row['before']:.3g} to {row['after']:.3g} ({cause})"


@dataclass(frozen=True, eq=False)
class _Step:
    cause: str
    inputs: FitInputs
    note: str
    intended: bool  # someone chose it, so a large effect is no surprise


def explain_changes(
    fits: tuple["MMMFit", "MMMFit"],
    inputs: tuple[FitInputs, FitInputs],
    refit: Callable[[FitInputs], "MMMFit"],
    limits: RefreshSettings,
    lost: tuple[str, ...] = (),
) -> Changes:
    """Pairs are (before, after). `lost` names evidence that dropped out without being deleted."""
    before, after = (fit.channels for fit in fits)
    index = after.index.append(before.index.difference(after.index))
    shares = pd.DataFrame(0.0, index, list(CAUSES))
    unintended = pd.Series(0.0, index)
    steps = _steps(*inputs, lost)
    notes = [step.note for step in steps]
    last, intended = before.reindex(index), True
    for step in steps:
        intended = intended and step.intended
        reached = after if step is steps[-1] else _try_fit(refit, step)
        if reached is None:
            notes.append(f"The effect of {_words(step.cause)} alone could not be measured.")
            continue
        reached = reached.reindex(index).combine_first(last)
        moved = (reached["roas"] - last["roas"]).fillna(0.0)
        is_noise = moved.abs() <= NOISE_LIMIT * np.hypot(reached["roas_mcse"], last["roas_mcse"])
        shares[step.cause] += moved.where(~is_noise, 0.0)
        shares["sampler_noise"] += moved.where(is_noise, 0.0)
        unintended += 0.0 if intended else moved
        last, intended = reached, True
    # A test's own weeks are new data too, and are meant to move the channel that it tested.
    tested = {name_key(channel) for test in _newly_run(*inputs) for channel in test.channels}
    unintended[[name_key(name) in tested for name in index]] = 0.0
    table = _table(before.reindex(index), after.reindex(index), shares)
    limit = np.maximum(limits.jump_sd * before["roas_sd"], limits.jump_share * before["roas"].abs())
    surprise = np.minimum(unintended.abs(), table["change"].abs())
    return Changes(table.assign(unexplained_jump=surprise > limit.reindex(index)), tuple(notes))


def _table(before: pd.DataFrame, after: pd.DataFrame, shares: pd.DataFrame) -> pd.DataFrame:
    change = after["roas"] - before["roas"]
    main = shares.abs().idxmax(axis=1).where(change != 0, "none")
    main = main.mask(before["roas"].isna(), "added").mask(after["roas"].isna(), "removed")
    table = pd.DataFrame({"before": before["roas"], "after": after["roas"], "change": change})
    table = table.join(shares.where(change.notna(), axis=0))
    return table.assign(main_cause=main, in_sd=change / before["roas_sd"]).rename_axis("channel")


def _try_fit(refit: Callable[[FitInputs], "MMMFit"], step: _Step) -> pd.DataFrame | None:
    log.info("Explaining the change: measuring the effect of %s", _words(step.cause))
    try:
        fit = refit(step.inputs)
    except InputError:
        return None
    return fit.channels if fit.passed else None


def _words(cause: str) -> str:
    return cause.replace("_", " ")


def _steps(old: FitInputs, new: FitInputs, lost: tuple[str, ...]) -> list[_Step]:
    steps: list[_Step] = []

    def take(cause: str, note: str, intended: bool = False, **changes: object) -> None:
        start = steps[-1].inputs if steps else old
        steps.append(_Step(cause, replace(start, **changes), note, intended))  # type: ignore[arg-type]

    if (old.seed, old.release) != (new.seed, new.release):
        what = "The seed" if old.release == new.release else "The software's release"
        take("sampler_noise", f"{what} changed.", seed=new.seed, release=new.release)
    added = int((new.data.dates > old.data.dates[-1]).sum())
    overlap = new.data.between(None, old.data.dates[-1])
    if restated := _restated(old.data, overlap):
        take("restated_data", f"Earlier data changed: {', '.join(restated)}.", data=overlap)
    if added:
        periods = counted(added, f"new {new.data.period.name}")
        # Held for validation, a new test is undone in the history and teaches the model nothing.
        known = {test.id for test in old.evidence}
        held = [
            t.override({"use": "validation"}) for t in _newly_run(old, new) if t.id not in known
        ]
        note = f"{periods}, to {new.data.last_day:%Y-%m-%d}."
        take("new_weeks", note, data=new.data, evidence=(*old.evidence, *held))
    if (old.evidence, old.others) != (new.evidence, new.others):
        note = _evidence_note(old, new, lost)
        take("experiments", note, not lost, evidence=new.evidence, others=new.others)
    if names := [name for name, value in new.settings if getattr(old.settings, name) != value]:
        take("settings", f"Settings changed: {', '.join(names)}.", True, settings=new.settings)
    if not steps:
        take("sampler_noise", "The model's data, experiments and settings are the same.")
    return steps


def _restated(old: Dataset, new: Dataset) -> list[str]:
    """What differs over the old dates. A channel that starts after them is no restatement."""
    if old.geos != new.geos or not old.dates.equals(new.dates):
        return ["geos" if old.geos != new.geos else "dates"]
    first, second = _series(old), _series(new)
    names = [
        name
        for name in first | second
        if not np.allclose(first.get(name, 0.0), second.get(name, 0.0), 1e-9, 0, equal_nan=True)
    ]
    end = old.last_day.date()
    events = [{event for event in data.events if event.start <= end} for data in (old, new)]
    return names + ["events"] * (events[0] != events[1])


def _series(data: Dataset) -> dict[str, np.ndarray]:
    series = {"KPI": data.kpi, "population": data.population}
    series["value per outcome"] = data.value_per_outcome
    for position, channel in enumerate(data.channels):
        series[f"{channel} spend"] = data.spend[..., position]
        series[f"{channel} national spend"] = data.national_spend[:, position]
    for group in ("impressions", "reach", "frequency", "organic", "controls"):
        # Totals, since national values are spread by the geos' sizes, which new weeks move.
        totals = {name: values.sum(axis=0) for name, values in getattr(data, group).items()}
        series |= {f"{name} ({group})": total for name, total in totals.items()}
    return {name: values for name, values in series.items() if values is not None}


def _evidence_note(old: FitInputs, new: FitInputs, lost: tuple[str, ...]) -> str:
    before, after = ({test.id: test for test in inputs.evidence} for inputs in (old, new))
    groups = {
        "new": [name for name in after if name not in before],
        "edited": [name for name in after if before.get(name, after[name]) != after[name]],
        "removed": [name for name in before if name not in after and name not in lost],
        "no longer usable": list(lost),
    }
    parts = [f"{what}: {', '.join(names)}" for what, names in groups.items() if names]
    return f"Experiments {'; '.join(parts) or 'that overlap the finished ones changed'}."


def _newly_run(old: FitInputs, new: FitInputs) -> list[Experiment]:
    end = old.data.last_day.date()
    return [test for test in new.evidence if isinstance(test, Experiment) and test.last_day > end]

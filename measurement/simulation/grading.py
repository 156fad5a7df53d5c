"""How far to trust a set-up: fit it to brands with the user's spend and a known truth."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import measurement
from measurement.config.model import ModelSettings
from measurement.config.plan import PlanSettings
from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.experiment import Experiment, LiftStudy
from measurement.progress import log
from measurement.simulation.marks import mark_plan, mark_roas, plan_quality, roas_quality
from measurement.simulation.twin import twin_brand

MOST_BRANDS = 1000


@dataclass(frozen=True, eq=False)
class Grade:
    """Only fits that passed their checks are marked, since no other would be published."""

    channels: pd.DataFrame  # by channel: coverage, error, bias, width, truth
    brands: pd.DataFrame  # by brand: the plan's promised, realised and attainable gain
    converged: float
    gain_captured: float
    lose_money: float
    change_nothing: float
    promise_held: float
    level: float

    @property
    def summary(self) -> str:
        promise = (
            "None moves any money."
            if self.change_nothing == 1
            else f"The promised gain's interval holds for {self.promise_held:.0%} of those that "
            "move money."
        )
        return (
            f"{len(self.brands)} fits ({self.converged:.0%}) converged. Their {self.level:.0%} "
            f"intervals hold the true ROAS {self.channels['coverage'].mean():.0%} of the time. "
            f"Their plans capture {self.gain_captured:.0%} of the attainable gain, and "
            f"{self.lose_money:.0%} lose money. {promise} Simulated demand does not follow "
            "spend, so this shows what the data can resolve; only a test reveals confounding."
        )


def _same_budget(settings: PlanSettings) -> PlanSettings:
    """The user's limits and caution, on the plan whose attainable gain is defined."""
    settings = settings.by_channel_only()
    channels = {name: one.override({"price_change": 0}) for name, one in settings.channels.items()}
    return settings.override({"budget_change": 0, "margin": None, "channels": channels})


def grade(
    data: Dataset,
    evidence: Iterable[Experiment | LiftStudy] = (),
    *,
    brands: int = 10,
    seed: int = 0,
    settings: ModelSettings | None = None,
    plan_settings: PlanSettings | None = None,
) -> Grade:
    """Coverage and error per channel, and plan quality. It costs `brands` + 1 fits.

    The one fit of the real data sets the level around which the true returns scatter.
    """
    if not 1 <= brands <= MOST_BRANDS:
        raise InputError(f"brands must be from 1 to {MOST_BRANDS}, not {brands}.")
    evidence, plan_settings = tuple(evidence), _same_budget(plan_settings or PlanSettings())
    real = measurement.fit_mmm(data, evidence, seed=seed, settings=settings)
    roas = real.channels["contribution"].sum() / real.channels["spend"].sum()
    # The fit may have summed the geos, or left closed ones out.
    by_geo = pd.Series(real.value, real.data.geos).reindex(data.geos, fill_value=real.value.mean())
    value = by_geo.to_numpy()
    marks, plans = [], {}
    for number in range(1, brands + 1):
        log.info("Grading simulated brand %d of %d", number, brands)
        brand = twin_brand(data, evidence, roas, value, np.random.default_rng([seed, number]))
        fit = measurement.fit_mmm(brand.data, brand.experiments, seed=seed, settings=settings)
        if fit.passed:
            marks.append(mark_roas(brand, fit.channels))
            plans[number] = mark_plan(brand, measurement.plan_budget(fit, plan_settings))
    if not plans:
        raise InputError(
            f"None of the {brands} simulated fits converged, so there is nothing to grade. "
            "Simplify the model, or raise model.sampler.draws."
        )
    table = pd.DataFrame.from_dict(plans, orient="index").rename_axis("brand")
    return Grade(
        channels=roas_quality(pd.concat(marks).dropna(subset="truth")),
        brands=table,
        converged=len(plans) / brands,
        level=real.settings.level,
        **plan_quality(table),
    )

"""The search for assignments of one size, and its rehearsal."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from measurement.config.geo import DesignSettings
from measurement.errors import InputError
from measurement.estimate import Positions
from measurement.experiment import Scheme
from measurement.geo import assignments
from measurement.geo.constraints import Constraints, Labels
from measurement.geo.estimators import Estimator
from measurement.geo.inference import enough_placebos
from measurement.geo.rehearsal import Rehearsal, Trials
from measurement.geo.strata import pairs_of, strata_of

# Randomising needs this many times the fewest assignments that could give a small p-value.
ROOM_TO_RANDOMISE = 2.5
# Geos that are treated in every assignment cannot be told from chance by comparing assignments.
MOST_FORCED = 0.2
MATCHED_REHEARSED = 10


@dataclass(frozen=True, eq=False)
class Search:
    rehearsal: Rehearsal
    rules: Constraints
    settings: DesignSettings
    scheme: Scheme
    groups: Positions  # each geo's stratum or pair
    candidates: Labels
    seed: int

    @classmethod
    def run(
        cls, rehearsal: Rehearsal, rules: Constraints, settings: DesignSettings, seed: int
    ) -> "Search":
        def under(scheme: Scheme) -> Search:
            groups, rng = _groups(rehearsal, rules, scheme), np.random.default_rng([seed, 0])
            found = assignments.draw(rules, scheme, groups, settings.candidates, rng)
            found = assignments.well_filled(found, rules)
            return cls(rehearsal, rules, settings, scheme, groups, found, seed)

        if settings.scheme != "auto":
            search = under(settings.scheme)
            if search.is_random and not enough_placebos(len(search.candidates), settings.alpha):
                raise InputError(
                    f"scheme is the binding constraint: the geos allow {len(search.candidates)} "
                    f"{settings.scheme} assignments, too few for a small p-value. "
                    "Use scheme auto or matched_markets."
                )
            return search
        fewest: dict[Scheme, int] = {"stratified": 2 * settings.keep, "complete": 0}
        for scheme, least in fewest.items():
            search = under(scheme)
            count, treated = len(search.candidates), (search.candidates > 0) @ rules.share
            is_free = rules.share[rules.forced > 0].sum() <= MOST_FORCED * treated.mean()
            if (
                is_free
                and count >= least
                and enough_placebos(count / ROOM_TO_RANDOMISE, settings.alpha)
            ):
                return search
        return under("matched_markets")

    @property
    def is_random(self) -> bool:
        return self.scheme != "matched_markets"

    @property
    def keep(self) -> int:
        return max(self.settings.keep, ceil(2 / self.settings.alpha))

    @cached_property
    def kept(self) -> Labels:
        """The assignments that all of the history favours, the chosen one first."""
        keep = self.keep if self.is_random else 1
        whole, method = self.rehearsal.whole, self.settings.method
        kept = assignments.best(whole, self.candidates, self.rules, method, keep)
        return np.random.default_rng([self.seed, 1]).permutation(kept)

    @cached_property
    def rehearsed(self) -> Labels:
        """The assignments that the same search finds in the early history alone."""
        keep = (
            self.keep if self.is_random else min(MATCHED_REHEARSED, 1 + len(self.candidates) // 10)
        )
        early, method = self.rehearsal.early, self.settings.method
        return assignments.best(early, self.candidates, self.rules, method, keep)

    def trials(self, cell: int, periods: int) -> Trials:
        groups = self.rehearsed == cell + 1, self.rehearsed == 0
        estimator, alpha = Estimator(self.settings.method), self.settings.alpha
        if self.is_random:
            return self.rehearsal.randomised(estimator, groups, periods, alpha)
        return self.rehearsal.hand_picked(estimator, groups, periods, alpha, self.seed)


def _groups(rehearsal: Rehearsal, rules: Constraints, scheme: Scheme) -> Positions:
    groups = np.full(len(rules.free), -1)
    if scheme in ("stratified", "paired") and rules.free.sum() > 1:
        group = strata_of if scheme == "stratified" else pairs_of
        groups[rules.free] = group(rehearsal.whole.history[rules.free])
    return groups

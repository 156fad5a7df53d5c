"""Mending the model where a short trial fit shows that the data rejects it.

Three faults make a model confidently wrong: a burst of demand that nobody logged while spend rose
with it, a curve that is not the assumed shape, and carry-over that is cut short. The model grows
only on strong evidence of one.
"""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from measurement.config.model import Belief, ChannelSettings, ModelSettings
from measurement.dataset import Dataset, Event
from measurement.errors import name_key
from measurement.estimate import Array
from measurement.mmm.history import History
from measurement.mmm.linearised import Linearised, orthonormal
from measurement.model.baseline import baseline_terms
from measurement.model.draws import Draws
from measurement.model.posterior import Model
from measurement.progress import log

UNLOGGED = "unlogged"
MOST_ROUNDS = 3
LONGEST_BURST_WEEKS = 10
BURST_T = 3.8  # of the best among the many windows tried
BURSTS_PER_YEAR = 3
SLOPE_T = 3.5
MOST_CUT_OFF = 0.015  # share of an effect that may fall after the longest lag
LONG_LAG_WEEKS = 30
SLOW_HALF_LIFE_WEEKS = Belief(lower=1, upper=8)


def fit_refined(history: History, settings: ModelSettings, seed: int) -> tuple[History, Draws]:
    for round_ in range(MOST_ROUNDS + 1):
        model = Model(history.panel, settings)
        explored = model.explore(seed)
        refined = (
            refine(history, settings, Linearised(explored[1])) if round_ < MOST_ROUNDS else None
        )
        if refined is None:
            break
        history = refined
    return history, model.sample(seed, explored)


def longer_carryover(draws: Draws, settings: ModelSettings) -> ModelSettings | None:
    """Settings with room for an effect that clearly outlasts the default's longest lag."""
    media, weights = draws.panel.media, draws.values["weights"]
    if settings.max_lag_weeks != ModelSettings().max_lag_weeks or media.lags < 3:
        return None
    decay = np.minimum(weights[..., -1] / (weights[..., -2] + 1e-300), 0.99)
    cut_off = np.quantile(weights[..., -1] * decay / (1 - decay), 0.1, axis=0)
    slow = np.flatnonzero(cut_off > MOST_CUT_OFF)
    if not len(slow):
        return None
    log.info(
        "Fitting again, as the effect of %s lasts long.", ", ".join(media.names[n] for n in slow)
    )
    channels = {name_key(name): chosen for name, chosen in settings.channels.items()}
    for channel in slow:
        if media.settings[channel].half_life_weeks == ModelSettings().half_life_weeks:
            key = name_key(media.names[channel])
            own = channels.get(key, ChannelSettings())
            channels[key] = own.override({"half_life_weeks": SLOW_HALF_LIFE_WEEKS})
    return settings.override({"max_lag_weeks": LONG_LAG_WEEKS, "channels": channels})


def refine(history: History, settings: ModelSettings, model: Linearised) -> History | None:
    """A wrong slope can pass for bursts and the reverse, so the slope is judged given them."""
    panel = history.panel
    media, kpi = model.media(), model.kpi()
    curves = np.vstack([media, *(model.media(name) - media for name in ("bend", "weights"))])
    grown = None
    if settings.hidden_demand:
        found = sum(event.name.startswith(UNLOGGED) for event in history.data.events)
        room = round(BURSTS_PER_YEAR * len(history.data.dates) * panel.period.days / 365) - found
        if bursts := _bursts(history.data, model, np.vstack([curves, model.terms()]), kpi, room):
            data = replace(history.data, events=(*history.data.events, *bursts))
            terms = baseline_terms(data, settings)
            grown = replace(history, data=data, panel=replace(panel, terms=terms))
    design = np.vstack([curves, model.whiten(panel.stacked((grown or history).panel.terms))])
    may_bend = [s.slope == "auto" and s.saturation == "hill" for s in panel.media.settings]
    if any(may_bend) and _rejects_slope(design, (model.media("slope") - media)[may_bend], kpi):
        log.info("Freeing the slopes of the response curves, as the data rejects a slope of 1.")
        freed = tuple(
            chosen.override({"slope": "free"}) if is_auto else chosen
            for chosen, is_auto in zip(panel.media.settings, may_bend, strict=True)
        )
        panel = replace(panel, media=replace(panel.media, settings=freed))
        return replace(history, media=replace(history.media, settings=freed), panel=panel)
    if grown:
        log.info("Allowing for %s.", ", ".join(event.name for event in bursts))
    return grown


def _bursts(data: Dataset, model: Linearised, design: Array, kpi: Array, most: int) -> list[Event]:
    """Windows in which the whole country's KPI stood clear of what the model can explain."""
    panel = model.fitted.panel
    periods, waves = panel.cosines.shape
    longest = max(min(panel.period.in_weeks(LONGEST_BURST_WEEKS), periods // 8), 1)
    lengths = np.unique(np.linspace(1, longest, min(longest, 12)).round().astype(int))
    spans = np.array([(t, t + n) for n in lengths for t in range(periods - waves, periods - n + 1)])
    running = np.cumsum(np.pad(panel.cosines / model.national_sd, [(1, 0), (0, 0)]), axis=0)
    windows = running[spans[:, 1]] - running[spans[:, 0]]

    basis = orthonormal(design)
    left = (kpi - basis @ kpi @ basis)[:waves]
    shadows = windows @ basis[:, :waves].T
    national = basis[:, :waves]
    freedom = waves - (national**2).sum()
    whole = (windows**2).sum(axis=1)
    picked: list[np.ndarray] = []
    gains = [0.0]
    while len(picked) < most and freedom > waves / 3:
        own = np.maximum(whole - (shadows**2).sum(axis=1), 1e-6 * whole)
        best = int(np.abs(windows @ left / np.sqrt(own)).argmax())
        direction = (windows[best] - shadows[best] @ national) / np.sqrt(own[best])
        before, left = left @ left, left - (direction @ left) * direction
        gains.append(freedom * np.log(before / (left @ left)) - BURST_T**2)
        picked.append(spans[best])
        national, freedom = np.vstack([national, direction]), freedom - 1
        shadows = np.column_stack([shadows, windows @ direction])
    # Several bursts hide each other, so they are judged together and not one by one.
    return [_burst(data, *span) for span in picked[: np.cumsum(gains).argmax()]]


def _burst(data: Dataset, first: int, after: int) -> Event:
    start = data.dates[first].date()
    end = data.period.dates_after(data.dates[after - 1], 1)[0].date() - timedelta(days=1)
    return Event(f"{UNLOGGED} demand from {start} to {end}", start, end)


def _rejects_slope(design: Array, slopes: Array, kpi: Array) -> bool:
    """Whether bending any one channel's curve into or out of an S would fit clearly better."""
    basis = orthonormal(design)
    left, own = kpi - basis @ kpi @ basis, slopes - slopes @ basis.T @ basis
    error = np.sqrt(left @ left / max(len(left) - len(basis), 1))
    return bool((np.abs(own @ left) > SLOPE_T * error * np.linalg.norm(own, axis=1)).any())

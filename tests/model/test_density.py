"""The fast, integrated likelihood against the plain multivariate normal that it stands for."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from measurement import simulation
from measurement.config.model import ModelSettings
from measurement.mmm.history import History
from measurement.model import inputs
from measurement.model.draws import Values
from measurement.model.posterior import Model
from measurement.model.priors import CURVE_ROWS, DEMAND
from measurement.model.scope import Scope


@pytest.fixture(scope="module", params=[True, False], ids=["regional", "national"])
def model(request):
    settings = ModelSettings(geo_level=request.param)
    data = simulation.geo_brand(0, geos=3, weeks=44, channels=2).data
    return Model(History.of(Scope.of(data, settings), settings).panel, settings)


def moved(program, seed):
    """A position whose changed entries all have standard normal priors."""
    free = program.places(["curve", "scales", "control_means"])
    free[np.flatnonzero(program.places(["scales"]))[:2]] = False
    curve = np.flatnonzero(program.places(["curve"])).reshape(len(CURVE_ROWS), -1)
    free[curve[CURVE_ROWS.index("demand")]] = False
    return program.start + 0.4 * free * np.random.default_rng(seed).normal(size=len(free)), free


def plain_log_density(model, program, position):
    panel, values = model.panel, program.report(position[None])
    effects = Values(panel, values).effects(panel.media, ("",) * panel.geos)
    geos, count = panel.geos, panel.fitted_periods
    media = [sum(effects.series(c, g)[:, 0] for c in range(2)) for g in range(geos)]
    residual = panel.relative - np.array(media) / panel.level[:, None]
    residual -= np.tensordot(values["hidden"][0], panel.demand_terms)
    if geos > 1:
        means = program.free(position)["control_means"]
        residual -= np.tensordot(means, panel.stacked(panel.regional_terms), 1)

    def kernel(spectrum):
        return (panel.cosines[-count:] * spectrum) @ panel.cosines[-count:].T

    design = np.array([term.values[-count:] for term in panel.shared_terms])
    common = kernel(values["trend"][0] + values["noise"][0])
    common += (design.T / values["prior"][0]) @ design
    covariance = np.kron(np.ones((geos, geos)), common)
    if geos > 1:
        precision = values["precision"][0]
        local = np.diag(1 / precision) - 1 / precision.sum()  # the rest is in "noise" already
        free_levels = 1e4 * np.ones((count, count))
        covariance += np.kron(local, kernel(values["local_variance"][0]) + free_levels)
    factor = np.linalg.cholesky(covariance)
    whitened = np.linalg.solve(factor, residual[:, -count:].ravel())
    return (
        multivariate_normal.logpdf(whitened, np.zeros(len(whitened)))
        - np.log(np.diag(factor)).sum()
    )


def test_the_integrated_likelihood_is_the_plain_one(model):
    program, gaps = model.program(), []
    for seed in range(4):
        position, free = moved(program, seed)
        prior = -0.5 * (position[free] ** 2).sum()
        gaps.append(
            program.evaluate(position)[0] - prior - plain_log_density(model, program, position)
        )
    assert np.ptp(gaps) < 1e-3


@pytest.fixture
def in_double_precision(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(inputs, "SINGLE_PRECISION", ())
        return model.program()


@pytest.mark.slow
@pytest.mark.parametrize("model", [True], ids=["regional"], indirect=True)
def test_single_precision_changes_only_the_rounding(model, in_double_precision):
    program = model.program()
    for seed in range(4):
        position = moved(program, seed)[0]
        (density, gradient), exact = (
            program.evaluate(position),
            in_double_precision.evaluate(position),
        )
        assert density == pytest.approx(exact[0], abs=1e-2)
        assert np.abs(gradient - exact[1]).max() < 1e-5 * np.abs(exact[1]).max()


@pytest.mark.parametrize(
    "model", [pytest.param(True, marks=pytest.mark.slow), False], indirect=True
)
def test_the_gradient_is_the_slope_of_the_density(in_double_precision, assert_true_gradient):
    assert_true_gradient(in_double_precision)


def test_the_squeezed_tail_of_hidden_demand_keeps_its_prior(model):
    """Along that coordinate, without the history, the density is the stated normal's."""
    panel = replace(model.panel, kpi=model.panel.kpi[:1], media=model.panel.media.national())
    program = replace(model, panel=replace(panel, terms=[]), uses_history=False).program()
    row = CURVE_ROWS.index("demand")
    place = np.arange(len(program.start)) == np.flatnonzero(program.places(["curve"]))[2 * row]
    positions = program.start + np.outer(np.linspace(-7, 14, 400), place)
    weights = np.exp([program.evaluate(position)[0] for position in positions])
    values = program.report(positions)["curve_values"][:, row, 0]
    mean = np.average(values, weights=weights)
    spread = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    assert (mean, spread) == pytest.approx(DEMAND, abs=1e-3)


def test_the_noise_is_first_order_autoregressive(model):
    panel = replace(model.panel, kpi=model.panel.kpi[:1], media=model.panel.media.national())
    panel = replace(panel, terms=panel.shared_terms)
    program = replace(model, panel=panel).program()
    values = program.report(moved(program, 0)[0][None])
    covariance = (panel.cosines * values["noise"][0]) @ panel.cosines.T
    rho = np.tanh(values["scale_values"][0, 6])
    assert covariance[22, 22:26] / covariance[22, 22] == pytest.approx(
        rho ** np.arange(4), abs=1e-6
    )

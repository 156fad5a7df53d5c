"""The bookkeeping of causes, with a stand-in model whose answer to each cause is known."""

from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

from measurement.changes import CAUSES, FitInputs, explain_changes
from measurement.config.model import ModelSettings
from measurement.config.operations import RefreshSettings
from measurement.errors import InputError
from measurement.experiment import Experiment
from measurement.simulation import lift_study, standard_brand

BRAND = standard_brand(0)
FULL, SHORT = BRAND.data, BRAND.data.between(None, BRAND.data.dates[-3])
STUDY = lift_study(BRAND, "search", 0.3, 0)
OLD = FitInputs(SHORT, (), (), ModelSettings(), 0)


def fit(inputs):
    """Search moves by 0.05 a week, in step with the KPI, by 1 with a study and 2 with knots."""
    search = 2 * inputs.data.kpi[0, 0] / FULL.kpi[0, 0] + 0.05 * (len(inputs.data.dates) - 154)
    search += len(inputs.evidence) + 2 * bool(inputs.settings.knots) + 0.001 * inputs.seed
    table = pd.DataFrame({"roas": 1.0, "roas_sd": 0.2, "roas_mcse": 0.01}, inputs.data.channels)
    table.loc["search", "roas"] = search
    return SimpleNamespace(channels=table, passed=True)


def explain(new, old=OLD, refit=fit, lost=()):
    return explain_changes((fit(old), fit(new)), (old, new), refit, RefreshSettings(), lost)


def scaled(data, factor):
    return replace(data, kpi=data.kpi * factor)


def test_each_cause_gets_its_own_share_and_they_add_up():
    changes = explain(FitInputs(scaled(FULL, 1.1), (STUDY,), (), ModelSettings(knots=5), 1))
    search = changes.table.loc["search"]
    assert search[list(CAUSES)].tolist() == pytest.approx([0.2, 0.1, 1, 2, 0.001])
    assert search["change"] == pytest.approx(3.301)
    assert changes.table["main_cause"].tolist() == ["settings", "none", "none", "none"]
    assert not changes.jumps
    for words in ("seed", "changed: KPI", "2 new weeks", "new: search-study", "changed: knots"):
        assert words in " ".join(changes.notes)


def test_a_new_tests_own_weeks_count_as_the_experiment():
    dates = {"start": FULL.dates[-4], "end": FULL.last_day}
    test = Experiment(id="dark", channels=["search"], treated=["leeds"], **dates)

    def refit(inputs):
        assert [(piece.id, piece.use) for piece in inputs.evidence] == [("dark", "validation")]
        return fit(replace(inputs, evidence=()))

    search = explain(replace(OLD, data=FULL, evidence=(test,)), refit=refit).table.loc["search"]
    assert search[["new_weeks", "experiments"]].tolist() == pytest.approx([0.1, 1])


def test_a_single_cause_needs_no_further_fit():
    changes = explain(replace(OLD, data=FULL), refit=lambda _: pytest.fail("fitted again"))
    assert changes.table.loc["search", "main_cause"] == "new_weeks"


def test_a_move_within_the_samplers_error_is_called_noise():
    changes = explain(replace(OLD, data=scaled(SHORT, 1.01)))
    assert changes.table.loc["search", "main_cause"] == "sampler_noise"


@pytest.mark.parametrize(("factor", "jumps"), [(100, 1), (0.01, 1), (1.25, 1), (1.15, 0)])
def test_a_large_move_from_data_alone_is_a_jump(factor, jumps):
    assert explain(replace(OLD, data=scaled(SHORT, factor))).jumps == ("search",) * jumps


def test_a_new_study_does_not_hide_a_jump_in_the_data():
    assert explain(replace(OLD, data=scaled(SHORT, 100), evidence=(STUDY,))).jumps == ("search",)


def test_deleting_evidence_explains_a_move_but_losing_it_does_not():
    with_study = replace(OLD, evidence=(STUDY,))
    assert not explain(OLD, with_study).jumps
    assert explain(OLD, with_study, lost=(STUDY.id,)).jumps == ("search",)


def test_a_step_that_cannot_be_fitted_leaves_the_move_unexplained():
    def refuse(_):
        raise InputError("no")

    changes = explain(replace(OLD, data=scaled(SHORT, 100), evidence=(STUDY,)), refit=refuse)
    assert changes.jumps == ("search",)
    assert "restated data alone could not be measured" in changes.notes[-1]


def test_added_and_removed_channels_are_named_as_such():
    renamed = replace(SHORT, channels=("search", "social", "video", "audio"))
    causes = explain(replace(OLD, data=renamed)).table["main_cause"]
    assert (causes["audio"], causes["display"]) == ("added", "removed")

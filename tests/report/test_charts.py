import io
import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from measurement import report
from measurement.check import Check
from measurement.report import budget, canvas, contributions, marks, response, returns

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def drawn(chart):
    """The axes of a chart as a PNG has them, and the boxes of the names on and beside them."""
    seen, boxes = [], []

    def draw(axes):
        chart.draw(axes)
        seen.append(axes)
        texts = [*axes.texts, *axes.get_yticklabels() * (chart.y is None)]
        measured = (text.get_window_extent() for text in texts)
        axes.figure.canvas.mpl_connect("draw_event", lambda _: boxes.extend(measured))

    canvas.png(replace(chart, draw=draw))
    return seen[0], boxes


def test_each_kind_of_result_has_its_charts(crowded, counts, finished, running, design):
    expected = [
        (counts.fit, "roas calibration contributions response_curves model_fit"),
        (crowded.plan, "allocation gain ramp"),
        (crowded.playback, "forward"),
        (crowded.scenarios, "frontier"),
        (finished.reading, "counterfactual effect cumulative"),
        (finished.structural, "gaps response_curves parameters"),
        (running.monitor, "delivery"),
        (running.power, "power_curve aa_tests"),
        (design, "power_curve aa_tests tradeoffs"),
    ]
    for result, names in expected:
        charts = report.charts(result)
        assert list(charts) == names.split()
        for image in charts.values():
            assert imread(io.BytesIO(image)).std() > 0.02


def test_a_refused_fit_has_no_chart_of_returns(plain):
    refused = replace(plain.fit, checks=(Check("r_hat", False, "", blocking=True),))
    assert list(report.charts(refused)) == ["model_fit"]


def test_other_things_are_refused_by_name():
    with pytest.raises(TypeError, match="no charts for a dict"):
        report.charts({})


def test_long_names_fit_and_do_not_collide(crowded):
    fit, wide = crowded.fit, [f"{'WM' * 40} {number}" for number in range(9)]
    parts = fit.decomposition()
    for chart in (
        returns.returns_chart(fit),
        budget.allocation_chart(crowded.plan),
        contributions.media_chart(fit, parts),
        marks.stack_chart("Wide", pd.DataFrame(dict.fromkeys(wide, parts["kpi"]))),
    ):
        _, boxes = drawn(chart)
        assert len(boxes) >= 7
        for box in boxes:
            assert box.x0 >= 0 and box.x1 <= canvas.PNG_WIDTH * canvas.PNG_SHARPNESS
            assert box.count_overlaps(boxes) == 1


def test_names_are_drawn_as_typed_whatever_the_users_own_style():
    names = ["_hidden", r"US$ 5 \off $10^", "<a> & b", "bell\x07"]
    series = pd.DataFrame(1.0, pd.date_range("2025", periods=9), names)
    with matplotlib.rc_context({"text.usetex": True, "figure.constrained_layout.use": True}):
        axes, _ = drawn(marks.stack_chart("$x$", series))
    assert {text.get_text() for text in axes.texts} == {*names[:3], "bell "}


def test_a_stack_of_many_channels_loses_none(crowded):
    parts = crowded.fit.decomposition()
    axes, _ = drawn(contributions.media_chart(crowded.fit, parts))
    assert axes.dataLim.y1 == pytest.approx(parts.filter(like="media:").sum(axis=1).max())


def test_a_curve_is_solid_only_over_the_range_seen(plain):
    curves = plain.fit.response_curves()
    for card in response.cards(plain.fit):
        [solid] = [line for line in drawn(card.curve)[0].lines if line.get_linestyle() == "-"]
        seen = curves[(curves["channel"] == card.curve.title) & curves["seen"]]
        np.testing.assert_allclose(solid.get_xydata(), seen[["spend", "kpi"]])


def test_the_package_is_light_and_never_uses_pyplot():
    code = (
        "import sys; from measurement import report; assert 'matplotlib' not in sys.modules;"
        "report.charts, report.refresh_page;"
        "assert not {'matplotlib.pyplot', 'pymc', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

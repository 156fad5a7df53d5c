"""Real results to draw. The fits are too short for their gate, which drawing does not need."""

import base64
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import measurement as ms
from measurement import geo, planning, report, simulation
from measurement.changes import FitInputs, explain_changes
from measurement.check import Check
from measurement.config.operations import RefreshSettings
from measurement.findings import ExperimentFindings, Findings

SHORT = {"tune": 60, "draws": 60, "attempts": 1}
AWKWARD = (
    '<b>Bold</b> & "quoted" <script>x</script>',
    "US$ 5 off, then $10_off^",
    "_hidden {{ 7 * 7 }}",
    "検索広告 Größe",
    "UK_PaidSocial_Meta_Prospecting_AlwaysOn_Lookalike_Broad_Conversions_2025_Q3_v2",
)
LONG = "Paid social | prospecting audiences | always-on campaigns in the United Kingdom"


class Page:
    """A page as a reader meets it."""

    def __init__(self, html):
        self.html, self.soup = html, BeautifulSoup(html, "html.parser")

    def text(self, selector="body"):
        return " ".join(" ".join(n.get_text(" ") for n in self.soup.select(selector)).split())

    def row(self, selector, name):
        """The cells, by column, of the first row that `name` heads."""
        for row in self.soup.select(f"{selector} tbody tr"):
            if row.th.contents[0].strip() == name:
                return {td["data-title"]: " ".join(td.get_text(" ").split()) for td in row("td")}
        raise LookupError(f"{selector} has no row for {name!r}")

    def drawings(self, selector="body"):
        sources = (image["src"] for image in self.soup.select(f"{selector} img"))
        return [ElementTree.fromstring(base64.b64decode(uri.partition(",")[2])) for uri in sources]

    def drawn_words(self, selector="body"):
        return [node.text for svg in self.drawings(selector) for node in svg.iterfind(".//{*}text")]


@pytest.fixture(scope="session")
def page():
    """Renders findings, an experiment's findings or a design."""
    makers = {Findings: report.refresh_page, ExperimentFindings: report.experiment_page}
    return lambda result: Page(makers.get(type(result), report.design_page)(result))


def ungated(fit):
    return replace(fit, checks=tuple(check for check in fit.checks if not check.blocking))


@pytest.fixture(scope="session")
def quick_fit():
    def fit(data, evidence=(), sampler=SHORT, **overrides):
        simple = {"geo_level": False, "hidden_demand": False, "slope": 1.0}
        return ungated(ms.fit_mmm(data, evidence, sampler=sampler, **simple, **overrides))

    return fit


@pytest.fixture(scope="session")
def brand():
    return simulation.demo_brand(0)


@pytest.fixture(scope="session")
def finished(brand):
    tests = brand.experiments[:2]
    reading = ms.read_experiment(brand.data, tests[1], others=tests)
    structural = ungated(ms.fit_structural(brand.data, tests, sampler=SHORT))
    return ExperimentFindings("second", tests[1], "finished", None, None, None, reading, structural)


@pytest.fixture(scope="session")
def planned(brand):
    test = brand.experiments[2]
    power = geo.check_power(brand.data, test, others=brand.experiments)
    return ExperimentFindings("next", test, "planned", power=power)


@pytest.fixture(scope="session")
def running(brand):
    test = brand.experiments[0]
    data = brand.data.between(None, pd.Timestamp(test.start) + pd.Timedelta(weeks=2))
    power, monitor = geo.check_power(data, test), geo.monitor_experiment(data, test)
    return ExperimentFindings("first", test, "running", power=power, monitor=monitor)


@pytest.fixture(scope="session")
def design(brand):
    wanted = {"kind": "go_dark", "channels": ["video"], "expected": 2.0}
    return ms.design_experiment(brand.data, periods=4, others=brand.experiments[:2], **wanted)


@pytest.fixture(scope="session")
def plain(quick_fit):
    """National data, no experiments, and none of the optional parts."""
    data = simulation.standard_brand(0).data
    return Findings("Plain", data, fit=quick_fit(data))


@pytest.fixture(scope="session")
def counts(quick_fit):
    brand = simulation.standard_brand(1)
    data = replace(brand.data, kpi=brand.data.kpi / 40, kpi_kind="count")
    study = simulation.lift_study(brand, "search", 0.2, 0)
    study = study.override({"roas": study.roas / 40, "roas_se": 0.2 / 40})
    fit = quick_fit(data, [study])
    return Findings("Orders", data, fit=fit, plan=ms.plan_budget(fit, objective="mean"))


def proposal(data):
    """Stands in for `next_test`, which is slow to weigh thirty channels."""
    figures = {"kind": "go_dark", "weeks": 8, "power": 0.5, "benefit": 9e6, "cost": 1e6, "net": 8e6}
    ranking = pd.DataFrame(figures | {"evidence": "observational", "note": LONG}, data.channels)
    ranking["testable"] = np.arange(len(ranking)) < 9
    dates, channel = {"start": "2026-03-02", "end": "2026-04-26"}, data.channels[4]
    draft = ms.Experiment(id=LONG, channels=[channel], treated=data.geos[:7], **dates)
    return planning.NextTest(ranking, channel, {channel: draft}, "profit", f"Test {channel}.")


@pytest.fixture(scope="session")
def crowded(quick_fit):
    """Thirty channels with long and awkward names, and every optional part."""
    brand = simulation.geo_brand(0, geos=20, weeks=110, channels=30)
    names = (*AWKWARD, *(f"{LONG} {number}" for number in range(30 - len(AWKWARD))))
    data = replace(brand.data, channels=names)
    dates = {"start": data.dates[0], "end": data.dates[-9]}
    studies = (
        ms.LiftStudy(id="<i>low</i>", channels=names[:1], roas=0.05, roas_se=0.01, **dates),
        ms.LiftStudy(id="kept", channels=names[1:2], roas=2, roas_se=1, use="validation", **dates),
        ms.LiftStudy(id=LONG, channels=names[4:5], roas=2, roas_se=0.3, **dates),
        ms.Experiment(id="everywhere", channels=names[2:3], national=True, **dates),
    )
    earlier = data.between(None, dates["end"])
    sampler = SHORT | {"tune": 40, "draws": 25}
    fits = quick_fit(earlier, sampler=sampler), quick_fit(data, studies, sampler=sampler)
    inputs = [FitInputs(fit.data, fit.evidence, (), fit.settings, 0) for fit in fits]
    old, fit = fits
    plan = ms.plan_budget(fit, objective="mean", margin=0.6, budget_change=0.1)
    history = old.channels.reset_index().assign(data_end=earlier.last_day)
    return Findings(
        AWKWARD[0],
        data,
        (Check("kpi_is_complete", True, "No gaps."), Check("outliers", False, AWKWARD[0])),
        (
            *(ExperimentFindings(study.id, study, "finished") for study in studies[:3]),
            ExperimentFindings("typo", None, "broken", f"Unknown geo {AWKWARD[0]}."),
        ),
        fit,
        plan=plan,
        playback=planning.play_forward(fit, plan),
        gradual_playback=planning.play_forward(fit, plan, gradual=True),
        scenarios=planning.compare_scenarios(fit, {AWKWARD[1]: {}}, objective="mean"),
        next_test=proposal(data),
        tracking=planning.track_plans([planning.outlook(old, ms.plan_budget(old))], data),
        changes=explain_changes(fits, tuple(inputs), lambda _: old, RefreshSettings()),
        past_roas=pd.concat(history.assign(refresh=number) for number in np.arange(1, 3)),
    )

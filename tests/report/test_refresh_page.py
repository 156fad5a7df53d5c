import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import measurement as ms
from measurement import planning, simulation
from measurement.check import Check
from measurement.findings import Findings
from measurement.report.formats import amount, chance, exact, ratio, signed


@pytest.fixture(scope="module")
def full(page, crowded):
    return page(crowded)


@pytest.fixture(scope="module")
def calibrated(quick_fit, plain):
    """A history in which video plainly returns over 3, and a precise study that says 0.1."""
    video = plain.data.spend[..., plain.data.channels.index("video")]
    data = replace(plain.data, kpi=plain.data.kpi + 3 * video)
    dates = {"start": data.dates[0], "end": data.dates[-1]}
    study = ms.LiftStudy(id="vendor", channels=["video"], roas=0.1, roas_se=0.005, **dates)
    return replace(plain, data=data, fit=quick_fit(data, [study]))


def interval(row, name):
    return "{} {} to {}".format(*(ratio(row[name + end]) for end in ("", "_lower", "_upper")))


def test_the_first_screen_says_what_we_found_how_far_to_trust_it_and_what_to_do(page, calibrated):
    plan, channels = ms.plan_budget(calibrated.fit), calibrated.fit.channels
    shown = page(replace(calibrated, plan=plan))
    found, trust, action = (shown.text(f".verdict > :nth-child({n})") for n in (1, 2, 3))
    overall = channels["contribution"].sum() / channels["spend"].sum()
    assert found.startswith(f"What we found {overall:.2f} ROAS")
    assert "Revenue fell short of spend on video." in found
    share = channels.loc["video", "spend"] / channels["spend"].sum()
    assert trust.startswith(f"How far to trust it {share:.0%} of spend is backed by experiment")
    assert "The history disagrees with 1 test" in trust
    assert action.startswith(f"What to do {signed(amount)(plan.gain.value)} revenue a week")
    assert f"Cut video by {-plan.allocation.loc['video', 'change']:.0%}" in action
    assert f"beats the current mix: {chance(plan.chance_better)}." in action


def test_a_conflict_shows_all_three_answers_and_what_to_look_for(page, calibrated):
    shown, fit = page(calibrated), calibrated.fit
    video, social = fit.comparison.loc["video"], fit.comparison.loc["social"]
    row = shown.row("#experiments", "video")
    assert row["Model alone"] == interval(video, "uncalibrated")
    assert row["Experiment alone"] == interval(video, "experiment")
    assert row["Calibrated"] == interval(video, "calibrated")
    assert shown.row("#experiments", "vendor")["Verdict"] == "Conflict"
    assert fit.calibration.loc["vendor", "advice"] in shown.text("#experiments")
    moved = shown.row("#experiments", "social")
    assert moved["Model alone"] == interval(social, "uncalibrated")
    assert "Experiment alone" not in moved


def test_every_channel_has_its_return_evidence_curve_and_plan(full, crowded):
    curves = [caption.get_text() for caption in full.soup.select("#curves figcaption")]
    assert sorted(curves) == sorted(crowded.data.channels)
    for name, channel in crowded.fit.channels.iterrows():
        row = full.row("#returns", name)
        assert float(row["ROAS"].split()[0]) == pytest.approx(channel["roas"], abs=0.005)
        assert row["Evidence"].lower() == channel["evidence"]
        planned = crowded.plan.allocation.loc[name, "planned"]
        assert full.row("#plan", name)["Planned"] == exact(planned)


def test_marks_stand_where_the_scale_says(page, plain):
    table = page(plain).soup.select_one("#returns table")

    def left(node):
        return float(re.match(r"left:([\d.]+)%", node["style"])[1])

    ticks = table.select(".scale span")
    scale = np.polyfit([left(tick) for tick in ticks], [float(tick.text) for tick in ticks], 1)
    for row in table.select("tbody tr"):
        roas = plain.fit.channels.loc[row.th.contents[0].strip()]
        drawn = np.polyval(scale, [left(row.select_one(part)) for part in ("b", "i", "u")])
        assert drawn == pytest.approx([roas["roas"], roas["roas_lower"], 1], abs=0.02)


def test_evidence_that_does_not_calibrate_is_visible(full, crowded):
    evidence = full.text("#experiments")
    assert (
        f"Left out: everywhere. {crowded.fit.calibration.loc['everywhere', 'reason']}" in evidence
    )
    assert "; held back" in evidence
    assert full.row("#experiments", "typo")["Status"] == "Broken"
    assert "Evidence left out: everywhere and typo." in full.text("header")


def test_the_optional_parts_all_show(full, crowded):
    plan, first = crowded.plan, crowded.data.channels[0]
    assert f"{amount(abs(plan.profit.value))} in profit a week" in full.text("h1")
    ramp = full.row("#plan table:nth-of-type(2)", plan.allocation["change"].idxmax())
    assert list(ramp.values()) == [exact(x) for x in plan.ramp[plan.allocation["change"].idxmax()]]
    for pace, playback in (("At once", crowded.playback), ("In steps", crowded.gradual_playback)):
        assert full.row("#plan", pace)["Chance ahead"] == chance(
            playback.path.iloc[-1]["chance_ahead"]
        )
    [(name, scenario)] = crowded.scenarios.plans.items()
    assert full.row("#scenarios", name)["Gain"].startswith(signed(amount)(scenario.gain.value))
    assert crowded.next_test.summary in full.text("#next-test")
    change = crowded.changes.table.loc[first]
    row = full.row("#changes", first)
    assert (row["Before"], row["Now"]) == (ratio(change["before"]), ratio(change["after"]))
    assert row["Main cause"].lower().endswith(change["main_cause"].replace("_", " "))
    record = full.row("#changes", "14 Dec 2025")
    assert record["Actual"] == amount(crowded.data.kpi[:, -8:].sum())
    assert f"Warning: Outliers. {crowded.project}" in full.text("#checks .notice")
    assert "KPI is complete. No gaps." in full.text("#checks .passed")


def test_the_next_test_is_ranked_with_its_draft_and_what_cannot_be_tested(page, brand, quick_fit):
    fit, options = quick_fit(brand.data), {"weeks": (8,), "kinds": ("heavy_up",), "doubt": 1}
    best = planning.next_test(fit, brand.data, brand.experiments, benefit_weeks=260, **options)
    shown = page(Findings("Next", brand.data, fit=fit, next_test=best))
    assert f"Test {best.channel} next: a heavy-up" in shown.text("header")
    assert shown.row("#next-test", best.channel)["Net"] == signed(amount)(best.ranking["net"].max())
    assert all(name in shown.text("#next-test dl") for name in best.draft.treated)
    assert shown.row("#next-test", "social") == {"Why": best.ranking.loc["social", "note"]}


def test_names_stay_text(full, crowded):
    assert not full.soup.select("script")
    assert "<b>Bold" not in full.html and "<i>low" not in full.html
    assert full.soup.title.text.startswith(crowded.project)
    for name in crowded.data.channels[:5]:
        assert name in full.text("#returns")
    assert next(iter(crowded.scenarios.plans))[:8] in " ".join(full.drawn_words("#scenarios"))


def test_the_page_needs_nothing_else(full):
    for node in full.soup.select("[src], [srcset], [href]"):
        target = node.get("src") or node.get("srcset") or node["href"]
        assert target.startswith("data:") or full.soup.select_one(target)
    assert not re.search(r"url\(|@import|https?:", re.sub(r"base64,[^\"]+", "", full.html))
    links = [v for svg in full.drawings() for n in svg.iter() for k, v in n.items() if "href" in k]
    assert links and all(link.startswith("#") for link in links)
    assert not re.search(r"\b(nan|None|inf|NaT)\b", full.text())


def test_national_data_without_experiments_or_a_plan(page, plain):
    shown = page(plain)
    assert "0% of spend is backed by experiment" in shown.text("header")
    assert "No experiment backs these figures" in shown.text("header")
    assert "What to do No plan" in shown.text("header")
    assert "on national totals" in shown.text("footer")
    assert not shown.soup.select("#plan, #scenarios, #next-test, #experiments table")
    assert all(shown.soup.select_one(link["href"]) for link in shown.soup.select("nav a"))
    assert shown.html == page(plain).html


def test_doubts_about_a_channel_stand_beside_it(page, plain):
    channels = plain.fit.channels.assign(prior_share=[0.9, 0, 0, 0], hidden_demand=[0, 0.6, 0, 0])
    shown = page(replace(plain, fit=replace(plain.fit, channels=channels)))
    assert {note.parent.get_text().strip() for note in shown.soup.select("#returns th small")} == {
        "search Mostly assumed: the data says little.",
        "social Its spend may follow demand.",
    }


def test_a_warning_on_a_read_reaches_the_first_screen(page, plain, finished):
    reading = replace(finished.reading, checks=(Check("no_leak", False, "Budget leaked."),))
    fit, tests = replace(plain.fit, checks=()), (replace(finished, reading=reading),)
    shown = page(replace(plain, fit=fit, experiments=tests))
    assert "1 of 1 checks raised a doubt: “Leaks between the groups”." in shown.text("header")
    assert f"{reading.id}: Budget leaked." in shown.text("#checks")


def test_change_nothing_promises_nothing(page, plain):
    plan = ms.plan_budget(plain.fit, max_change=0)
    next_test = planning.next_test(plain.fit)
    playback = planning.play_forward(plain.fit, plan)
    shown = page(replace(plain, plan=plan, playback=playback, next_test=next_test))
    assert shown.text("h1").endswith("Keep the current mix.")
    assert "What to do Change nothing" in shown.text("header")
    assert not re.search("Chance|ramp|Played forward", shown.text("header, #plan"))
    assert shown.text("#next-test") == f"The next test {next_test.summary}"


def test_a_smaller_budget_is_not_sold_as_a_gain(page, plain):
    plan = ms.plan_budget(plain.fit, budget_change=-0.4, start="2027-01-04", end="2027-03-28")
    shown = page(replace(plain, plan=plan))
    saved, lost = amount(plan.current_budget - plan.budget), amount(-plan.gain.value)
    assert f"Spending {saved} less should give up {lost} in revenue a week." in shown.text("h1")
    assert "Planned spend, per week" in shown.text("#plan")


def test_a_count_reads_as_a_cost(page, counts):
    shown, search = page(counts), counts.fit.channels.loc["search"]
    assert shown.row("#returns", "search")["Cost per outcome"] == interval(
        search, "cost_per_outcome"
    )
    alone = 1 / counts.fit.comparison.loc["search", "experiment"]
    assert shown.row("#experiments", "search")["Experiment alone"].startswith(f"{alone:.2f} ")
    assert not re.search("ROAS|[Rr]evenue", shown.text("header, #returns, #curves, #plan, #terms"))


def test_a_refused_fit_shows_its_fault_and_no_figures(page, crowded):
    fault = Check("r_hat", False, "R-hat is 1.400.", blocking=True)
    shown = page(replace(crowded, fit=replace(crowded.fit, checks=(fault,))))
    assert "failed its checks" in shown.text("h1")
    assert "Failed: Convergence. R-hat is 1.400." in shown.text("header")
    assert not shown.soup.select(".verdict, #returns, #plan, #scenarios, img")


def test_without_a_model_the_tests_stand_alone(page, brand, finished, planned):
    shown = page(Findings("Tests", brand.data, (), (finished, planned), no_model="Too short."))
    assert "Too short." in shown.text("header")
    assert (
        f"{finished.reading.iroas.value:.2f}" in shown.row("main", finished.evidence.id)["Finding"]
    )
    assert shown.row("main", planned.evidence.id)["Status"] == "Planned"


def test_one_channel_beside_organic_activity_with_a_value_per_outcome(page, quick_fit):
    data = simulation.standard_brand(2).data
    data = replace(
        data,
        channels=data.channels[:1],
        spend=data.spend[..., :1],
        national_spend=data.national_spend[:, :1],
        organic={"newsletter": data.spend[..., 2]},
        kpi_kind="count",
        dates=pd.date_range("2024-01-01", periods=len(data.dates)),
        period=replace(data.period, count=1),
    )
    fit = quick_fit(data, value_per_outcome=3.0)
    shown = page(Findings("Daily", data, fit=fit, plan=ms.plan_budget(fit)))
    row = shown.row("#returns", "search")
    assert row["ROAS"] == interval(fit.channels.iloc[0], "roas")
    assert row["Cost per outcome"] == interval(fit.channels.iloc[0], "cost_per_outcome")
    brought = fit.organic().loc["newsletter", "contribution"]
    assert shown.row("#returns", "newsletter")["Revenue"].startswith(amount(brought))
    assert "newsletter" in shown.drawn_words("#contributions")
    assert len(shown.soup.select(".bars span")) == 13  # 85 daily lags, by week


def test_a_plan_that_is_left_out_says_why_where_it_would_be(page, plain):
    ended = Check("plan_dates", False, "It ended on 2025-03-30.")
    found = replace(plain, plans_left_out=(ended,))
    shown = page(found)
    assert ended.message in shown.text("#plan")
    assert ended.message in shown.text(".verdict > :nth-child(3)")
    assert "The plan" in shown.text("nav")
    assert "The data" not in shown.text("#checks h3")
    assert not shown.text("#scenarios")

    without_a_scenario = page(replace(found, plan=ms.plan_budget(plain.fit)))
    assert ended.message in without_a_scenario.text("#scenarios")
    assert ended.message not in without_a_scenario.text("#plan")

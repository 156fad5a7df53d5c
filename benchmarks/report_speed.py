"""CPU seconds to render the pages and charts, and the pages' sizes.

    python -m benchmarks.report_speed

The fits are short and skip their gate. Drawing thins any posterior to a few hundred draws.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import measurement as ms
from measurement import planning, report, simulation
from measurement.findings import ExperimentFindings, Findings

SHORT = {"tune": 60, "draws": 200, "attempts": 1}
UNREFINED: dict[str, Any] = {"hidden_demand": False, "slope": 1.0}


def _findings(brand: simulation.Brand, geo_level: bool) -> Findings:
    tests = brand.experiments[:2]
    fit = ms.fit_mmm(brand.data, tests, geo_level=geo_level, sampler=SHORT, **UNREFINED)
    fit = replace(fit, checks=tuple(check for check in fit.checks if not check.blocking))
    plan = ms.plan_budget(fit, objective="mean")
    return Findings(
        "Brand",
        brand.data,
        fit=fit,
        plan=plan,
        playback=planning.play_forward(fit, plan),
        gradual_playback=planning.play_forward(fit, plan, gradual=True),
        scenarios=planning.compare_scenarios(fit, objective="mean"),
    )


def _charts(*results: object) -> bytes:
    return b"".join(image for result in results for image in report.charts(result).values())


def _time(name: str, render: Callable[[], str | bytes]) -> None:
    start = time.process_time()
    size = len(render())
    print(f"{name:<36}{time.process_time() - start:6.2f} s{size / 1000:7.0f} kB")


def main() -> None:
    demo = simulation.demo_brand(0)
    small = _findings(demo, geo_level=True)
    large = _findings(simulation.geo_brand(0, channels=30), geo_level=False)
    tests = demo.experiments[:2]
    reading = ms.read_experiment(demo.data, tests[1], others=tests)
    structural = ms.fit_structural(demo.data, tests)
    found = ExperimentFindings("test", tests[1], "finished", reading=reading, structural=structural)
    design = ms.design_experiment(demo.data, periods=4, others=tests)

    _time("first report, loading the templates", lambda: report.refresh_page(small))
    for name, findings in (("4 channels, 30 geos", small), ("30 channels, national", large)):
        _time(f"report, {name}", partial(report.refresh_page, findings))
        _time(f"PNGs, {name}", partial(_charts, findings.fit, findings.plan, findings.scenarios))
    _time("page of a read and structural fit", partial(report.experiment_page, found))
    _time("PNGs of a read and structural fit", partial(_charts, reading, structural))
    _time("page of a design", partial(report.design_page, design))


if __name__ == "__main__":
    main()

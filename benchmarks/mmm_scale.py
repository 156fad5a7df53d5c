"""Time and memory of one geo-level fit. Run it once per size, since peak memory is the process's.

python -m benchmarks.mmm_scale --geos 210 --channels 12
"""

import argparse
import resource
import time

import measurement as ms
from measurement import simulation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--geos", type=int, default=210)
    parser.add_argument("--channels", type=int, default=12)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    brand = simulation.geo_brand(options.seed, geos=options.geos, channels=options.channels)
    cpu, wall = time.process_time(), time.perf_counter()
    fit = ms.fit_mmm(brand.data)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    held = brand.roas.between(fit.channels["roas_lower"], fit.channels["roas_upper"]).sum()
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{cpu:.0f} CPU s, {wall:.0f} s wall, {gigabytes:.2f} GB, passed: {fit.passed}")
    print(f"{held} of {options.channels} intervals hold. {fit.diagnostics}")


if __name__ == "__main__":
    main()

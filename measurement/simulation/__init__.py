"""Brands with answer keys. Each is a function of a seed."""

from measurement.simulation.brand import Brand, lift_study
from measurement.simulation.grading import Grade, grade
from measurement.simulation.national import hard_brand, misspecified_brand, standard_brand
from measurement.simulation.regional import demo_brand, geo_brand, tested_geo_brand
from measurement.simulation.worlds import confounded_world, structural_world

__all__ = [
    "Brand",
    "Grade",
    "confounded_world",
    "demo_brand",
    "geo_brand",
    "grade",
    "hard_brand",
    "lift_study",
    "misspecified_brand",
    "standard_brand",
    "structural_world",
    "tested_geo_brand",
]

"""Linear algebra on one thread.

Its rounding depends on the number of threads, and a sampler turns the last digit into other draws.
The matrices are small too, so more threads would only cost time.
"""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import ParamSpec, TypeVar

from threadpoolctl import threadpool_limits

P = ParamSpec("P")
T = TypeVar("T")


def on_one_thread(function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def limited(*arguments: P.args, **keywords: P.kwargs) -> T:
        import_module("scipy.linalg")  # SciPy has a BLAS of its own, which must be loaded first
        with threadpool_limits(1):
            return function(*arguments, **keywords)

    return limited

"""A moving weighted sum as a PyTensor operation, with Numba kernels for it and its gradient.

Series are (group, row, time), and each group has its own weights. The kernels take four weights
at a time, since their speed is set by how often they pass over a row.
"""

from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply, Op

from measurement.sampling.loops import IN_ANY_ORDER, IN_ORDER, KERNEL


@numba.njit(fastmath=IN_ORDER, **KERNEL)
def _moving_sum(series: Any, weights: Any) -> Any:
    groups, rows, length = series.shape
    count = weights.shape[1]
    result = np.zeros((groups, rows, length - count + 1), series.dtype)
    for group, row in np.ndindex(groups, rows):
        out, own = result[group, row], weights[group]
        for first in range(0, count - 3, 4):
            x = series[group, row, first:]
            a, b, c, d = own[first], own[first + 1], own[first + 2], own[first + 3]
            for t in range(len(out)):
                out[t] += a * x[t] + b * x[t + 1] + c * x[t + 2] + d * x[t + 3]
        for first in range(count - count % 4, count):
            x, a = series[group, row, first:], own[first]
            for t in range(len(out)):
                out[t] += a * x[t]
    return result


@numba.njit(fastmath=IN_ANY_ORDER, **KERNEL)
def _shifted_products(series: Any, other: Any) -> Any:
    groups, rows, length = series.shape
    count = length - other.shape[2] + 1
    result = np.zeros((groups, count))
    for group, row in np.ndindex(groups, rows):
        out, y = result[group], other[group, row]
        for first in range(0, count - 3, 4):
            x = series[group, row, first:]
            a = b = c = d = series.dtype.type(0)
            for t in range(len(y)):
                a += y[t] * x[t]
                b += y[t] * x[t + 1]
                c += y[t] * x[t + 2]
                d += y[t] * x[t + 3]
            for shift, product in enumerate((a, b, c, d)):
                out[first + shift] += product
        for first in range(count - count % 4, count):
            x, a = series[group, row, first:], series.dtype.type(0)
            for t in range(len(y)):
                a += y[t] * x[t]
            out[first] += a
    return result.astype(series.dtype)


class KernelOp(Op):
    """An operation on two arrays of one type, which runs only as part of a compiled model."""

    __props__ = ()
    kernel: Any
    dims: int

    def make_node(self, *inputs: Any) -> Apply:
        result = pt.tensor(dtype=inputs[0].dtype, shape=(None,) * self.dims)
        return Apply(self, inputs, [result])

    def perform(self, node: Any, inputs: Any, output_storage: Any) -> None:
        raise NotImplementedError


class _MovingSum(KernelOp):
    kernel, dims = staticmethod(_moving_sum), 3

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        (series, weights), [slope] = inputs, cotangents
        edge = pt.zeros((*tuple(slope.shape)[:2], weights.shape[1] - 1), slope.dtype)
        padded = pt.concatenate([edge, slope, edge], axis=2)
        return [self(padded, weights[:, ::-1]), _ShiftedProducts()(series, slope)]

    L_op = pullback  # its name before PyTensor 3


class _ShiftedProducts(KernelOp):
    kernel, dims = staticmethod(_shifted_products), 2


def moving_sum(series: Any, weights: Any) -> Any:
    """`weights` are (group, lag), from lag 0. The first `lags - 1` values of a row lead in."""
    return _MovingSum()(series, weights[:, ::-1])

"""Functions that make indices, and those that apply a function or choose among arrays.

A function whose one parameter is named `subscript` is called with square brackets.
"""

import math

import numpy as np
from numpy import where

from .common import _along, _as_tuple, _axes, _axis, _is_sequence, _product, _require_choice


def _slice_values(part):
    """An imaginary step is a count of points, of which the stop is the last."""
    start, step = part.start or 0, 1 if part.step is None else part.step
    if isinstance(step, complex):
        return np.linspace(start, part.stop, int(abs(step)))
    if isinstance(start + part.stop + step, int):
        return np.arange(start, part.stop, step)
    return np.arange(max(math.ceil((part.stop - start) / step), 0)) * (step * 1.0) + start


def ogrid(subscript):
    if not isinstance(subscript, tuple):
        return _slice_values(subscript)
    vectors = [_slice_values(part) for part in subscript]
    return ix_(*[vector.astype(np.result_type(*vectors)) for vector in vectors])


def mgrid(subscript):
    grids = ogrid(subscript)
    return np.stack(np.broadcast_arrays(*grids)) if isinstance(subscript, tuple) else grids


def _joined_parts(subscript, axis, rank, columns):
    parts = index_exp(subscript)
    if isinstance(parts[0], str):
        numbers = [int(word) for word in parts[0].split(",")]
        if numbers[2:] not in ([], [-1], [0]):
            raise ValueError("the third number of r_'s string must be 0 or -1")
        axis, rank, columns = numbers[0], [*numbers, 1][1], numbers[2:] == [0]
        parts = parts[1:]
    parts = [_slice_values(x) if isinstance(x, slice) else x for x in parts]
    dtype = np.result_type(*[np.asarray(x) if _is_sequence(x) else x for x in parts])
    added = [(1,) * (rank - np.ndim(x)) for x in parts]
    shapes = [
        np.shape(x) + ones if columns else ones + np.shape(x) for x, ones in zip(parts, added)
    ]
    return np.concatenate([np.reshape(*pair) for pair in zip(parts, shapes)], axis, dtype=dtype)


def r_(subscript):
    return _joined_parts(subscript, 0, 1, False)


def c_(subscript):
    return _joined_parts(subscript, -1, 2, True)


def s_(subscript):
    return subscript


def index_exp(subscript):
    return subscript if isinstance(subscript, tuple) else (subscript,)


def ix_(*args):
    vectors = [np.asarray(x) for x in args]
    if [x for x in vectors if x.ndim != 1]:
        raise ValueError("Cross index must be 1 dimensional")
    vectors = [np.flatnonzero(x) if x.dtype == np.bool_ else x for x in vectors]
    return tuple([_along(x, axis, len(vectors)) for axis, x in enumerate(vectors)])


def indices(dimensions, dtype=int, sparse=False):
    grids = ix_(*[np.arange(n, dtype=dtype) for n in dimensions])
    return grids if sparse else np.stack(np.broadcast_arrays(*grids))


def fromfunction(function, shape, *, dtype=float, **kwargs):
    grids = np.broadcast_arrays(*indices(shape, dtype, True))
    return function(*[grid.copy() for grid in grids], **kwargs)


def unravel_index(indices, shape, order="C"):
    _require_choice("order", order, ("C", "F"))
    shape, flat = _as_tuple(shape), np.asarray(indices)
    if order == "F":
        return unravel_index(flat, shape[::-1])[::-1]
    flat = np.bitwise_or(flat, 0).astype(np.int64)
    assert np.all((flat >= 0) & (flat < _product(shape))), "an index is out of bounds for the shape"
    return _index_at(flat, shape)


def _within(index, n, mode):
    _require_choice("mode", mode, ("raise", "wrap", "clip"))
    index = np.bitwise_or(index, 0).astype(np.int64)
    if mode == "raise":
        assert np.all((index >= 0) & (index < n)), "invalid entry in the array of indices"
        return index
    return index % n if mode == "wrap" else np.clip(index, 0, n - 1)


def ravel_multi_index(multi_index, dims, mode="raise", order="C"):
    _require_choice("order", order, ("C", "F"))
    dims = _as_tuple(dims)
    if len(multi_index) != len(dims):
        raise ValueError(f"parameter multi_index must be a sequence of length {len(dims)}")
    modes, flat = [mode] * len(dims) if isinstance(mode, str) else mode, 0
    for k in list(range(len(dims)))[:: 1 if order == "C" else -1]:
        flat = flat * dims[k] + _within(multi_index[k], dims[k], modes[k])
    return flat


def diag_indices(n, ndim=2):
    return (np.arange(n),) * ndim


def diag_indices_from(arr):
    return diag_indices(len(arr), arr.ndim)


def tril_indices(n, k=0, m=None):
    m = n if m is None else m
    # Rows grow by one from `first` to `full`, and are whole from there on.
    first, full = min(max(-k, 0), n), min(max(m - k, 0), n)
    shortest, rows = first + k + 1, max(full - first, 0)
    sloped = rows * shortest + rows * (rows - 1) // 2
    at = np.arange(sloped + (n - first - rows) * m)
    # The root of row * shortest + row * (row - 1) / 2 = at, which rounding may leave one too large.
    row = ((np.sqrt((2.0 * shortest - 1) ** 2 + 8 * at) + 2 - 2 * shortest) / 2).astype(np.int64)
    row = row - (row * shortest + row * (row - 1) // 2 > at)
    column = at - row * shortest - row * (row - 1) // 2
    row = np.where(at < sloped, row, rows + (at - sloped) // m)
    return first + row, np.where(at < sloped, column, (at - sloped) % m)


def triu_indices(n, k=0, m=None):
    """The lower triangle of the matrix turned upside down."""
    m = n if m is None else m
    rows, columns = tril_indices(n, m - n - k, m)
    return n - 1 - rows[::-1], m - 1 - columns[::-1]


def tril_indices_from(arr, k=0):
    return tril_indices(arr.shape[-2], k, arr.shape[-1])


def triu_indices_from(arr, k=0):
    return triu_indices(arr.shape[-2], k, arr.shape[-1])


def mask_indices(n, mask_func, k=0):
    return np.nonzero(mask_func(np.ones((n, n), int), k))


def _index_at(flat, shape):
    return tuple([flat // _product(shape[k + 1 :]) % n for k, n in enumerate(shape)])


def ndindex(*shape):
    shape = tuple(shape[0]) if len(shape) == 1 and _is_sequence(shape[0]) else shape
    return (_index_at(flat, shape) for flat in range(_product(shape)))


def ndenumerate(arr):
    arr = np.asarray(arr)
    return ((index, arr[index]) for index in ndindex(arr.shape))


# ---- Choosing ----


def select(condlist, choicelist, default=0):
    if len(condlist) != len(choicelist):
        raise ValueError("there must be a choice for each condition")
    default = np.asarray(default, np.result_type(*choicelist, default))
    for condition, choice in list(zip(condlist, choicelist))[::-1]:
        default = where(condition, choice, default)
    return default


def choose(a, choices, *, mode="raise"):
    index = _within(a, len(choices), mode)
    return select([index == k for k in range(len(choices))], list(choices), choices[0])


def piecewise(x, condlist, funclist, *args, **kw):
    """Each function is given all of x, so it must work element by element."""
    x = np.asarray(x)
    single = not _is_sequence(condlist) and np.ndim(condlist) == x.ndim
    conditions = [condlist] if single else list(condlist)
    if len(funclist) not in (len(conditions), len(conditions) + 1):
        raise ValueError(f"with {len(conditions)} condition(s), as many functions or one more")
    values = [np.asarray(f(x, *args, **kw) if callable(f) else f).astype(x.dtype) for f in funclist]
    default = values[-1] if len(values) > len(conditions) else np.zeros((), x.dtype)
    result = select(conditions[::-1], values[: len(conditions)][::-1], default)
    return np.broadcast_to(result, x.shape).copy()


# ---- Applying ----


def _mapped(function, arrays, dtypes, prepare):
    """Loops over the first axis of the arrays, and stacks each of the function's results.

    Their shapes and types come from a first call, whose arguments `prepare` has not been given.
    """
    if len(arrays[0]) == 0 and dtypes is None:
        raise ValueError("the function cannot be applied to no elements, unless otypes is set")
    probe = function(*[a[0] if len(a) else np.zeros(a.shape[1:], a.dtype) for a in arrays])
    many = isinstance(probe, tuple)
    firsts = [np.asarray(first) for first in (probe if many else [probe])]
    dtypes = [first.dtype for first in firsts] if dtypes is None else dtypes
    results = [np.zeros((len(arrays[0]), *x.shape), dtype) for x, dtype in zip(firsts, dtypes)]
    for k in range(len(arrays[0])):
        values = function(*[prepare(a[k]) for a in arrays])
        for result, value in zip(results, values if many else [values]):
            result[k] = value
    return results


def apply_along_axis(func1d, axis, arr, *args, **kwargs):
    axis = _axis(axis, np.ndim(arr))
    a = np.moveaxis(arr, axis, -1)
    lanes = a.reshape(_product(a.shape[:-1]), a.shape[-1])
    (result,) = _mapped(lambda x: np.asarray(func1d(x, *args, **kwargs)), [lanes], None, np.asarray)
    inner = range(result.ndim - 1)
    result = result.reshape(a.shape[:-1] + result.shape[1:])
    return np.moveaxis(result, [a.ndim - 1 + k for k in inner], [axis + k for k in inner])


def apply_over_axes(func, a, axes):
    for axis in _axes(axes, np.ndim(a)):
        result = func(a, axis)
        a = result if result.ndim == np.ndim(a) else np.expand_dims(result, axis)
    return a


def vectorize(pyfunc, otypes=None, doc=None, excluded=None, cache=False, signature=None):
    """A loop over the elements, so that the function may branch and loop on each."""

    def vectorized(*args, **kwargs):
        given = {**dict(enumerate(args)), **kwargs}
        keys = [key for key in given if key not in (excluded or ())]
        ranks = [0] * len(keys)
        if signature is not None:
            groups = signature.replace(" ", "").split("->")[0][1:-1].split("),(")
            ranks = [len(group.split(",")) if group else 0 for group in groups]
        arrays = [np.asarray(given[key]) for key in keys]
        shape = np.broadcast_shapes(*[a.shape[: a.ndim - n] for a, n in zip(arrays, ranks)])
        cores = [a.shape[a.ndim - n :] for a, n in zip(arrays, ranks)]
        arrays = [
            np.broadcast_to(a, shape + own).reshape((_product(shape), *own))
            for a, own in zip(arrays, cores)
        ]

        def on_elements(*elements):
            values = {**given, **dict(zip(keys, elements))}
            return pyfunc(*[values[k] for k in range(len(args))], **{k: values[k] for k in kwargs})

        dtypes = None if otypes is None else list(otypes)
        results = _mapped(on_elements, arrays, dtypes, lambda x: x if signature else x.item())
        results = [result.reshape(shape + result.shape[1:]) for result in results]
        return results[0] if len(results) == 1 else tuple(results)

    return vectorized

"""Linear systems, determinants and Cholesky factors, for stacks of matrices.

Each algorithm has two forms. A tiny matrix is a list of rows whose entries are arrays over the
stack, so that one thread solves one problem in its registers. A larger one takes a loop, each step
of which updates the whole stack. The largest take that loop over one panel of columns at a time, so
that most of the work is in products. Nothing here stops on a singular matrix, which would make the
host wait: its results are infinite or NaN.
"""

from builtins import _with_derivative

import numpy as np

from mjit import core

from .common import (
    _adjoint,
    _at_least_single,
    _is_complex,
    _is_sequence,
    _squared_magnitude,
    _unrolled,
)

_LARGEST_UNROLLED = 6
_PANEL = 64


def _matrices(a):
    a = _at_least_single(a)
    if a.ndim < 2:
        raise ValueError(
            f"{a.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    return a


def _square_matrices(a):
    a = _matrices(a)
    if a.shape[-2] != a.shape[-1]:
        raise ValueError("Last 2 dimensions of the array must be square")
    return a


def _is_tiny(n):
    return 0 < n <= _LARGEST_UNROLLED


def _takes_panels(a):
    return a.shape[-1] >= 8 * _PANEL and a.shape[-2] == a.shape[-1]


def _in_whole_panels(a):
    """A square matrix that the identity continues, and the indices of its rows."""
    n = a.shape[-1]
    i = np.arange((n + _PANEL - 1) // _PANEL * _PANEL)
    a = np.pad(a, [(0, 0)] * (a.ndim - 2) + [(0, len(i) - n)] * 2)
    return np.where((i >= n) & (i[:, None] == i), 1, a), i


def _panel_at(first, i):
    """The panel's indices, and for each of i the nearest place within it."""
    return first + np.arange(_PANEL), np.clip(i - first, 0, _PANEL - 1)


def _entries(a):
    return [[a[..., i, j] for j in range(a.shape[-1])] for i in range(a.shape[-2])]


def _from_entries(rows):
    flat = np.stack([entry for row in rows for entry in row], axis=-1)
    return flat.reshape((*flat.shape[:-1], len(rows), len(rows[0])))


def _pivot_size(a):
    return abs(a.real) + abs(a.imag) if _is_complex(a) else abs(a)


def _off_zero(pivot):
    """Only zeros are divided by a zero pivot. A tiny one in its place keeps det's derivative."""
    return np.where(pivot == 0, pivot + np.finfo(pivot.dtype).tiny ** 0.5, pivot)


def _eliminate_unrolled(rows):
    """Makes the leading square upper triangular, in place. Gives the parity of the exchanges."""
    n, odd = len(rows), False
    for k in _unrolled(n):
        columns = _unrolled(k, len(rows[0]))
        for i in _unrolled(k + 1, n):
            better = _pivot_size(rows[i][k]) > _pivot_size(rows[k][k])
            odd = odd ^ better
            for j in columns:
                upper, lower = rows[k][j], rows[i][j]
                rows[k][j] = np.where(better, lower, upper)
                rows[i][j] = np.where(better, upper, lower)
        for i in _unrolled(k + 1, n):
            factor = rows[i][k] / _off_zero(rows[k][k])
            for j in columns[1:]:
                rows[i][j] = rows[i][j] - factor * rows[k][j]
    return odd


def _solve_unrolled(a, b):
    n, few = core._pinned(a.shape[-1]), _is_tiny(b.shape[-1])
    # Many right-hand sides are one entry, with an axis of its own.
    left = _entries(a if few else a[..., None, :, :])
    right = _entries(b if few else b.mT[..., None])
    rows = [left[i] + right[i] for i in range(n)]
    _eliminate_unrolled(rows)
    x = [row[n:] for row in rows]
    for k in _unrolled(n - 1, -1, -1):
        x[k] = [entry / rows[k][k] for entry in x[k]]
        for i in _unrolled(k):
            x[i] = [own - rows[i][k] * known for own, known in zip(x[i], x[k])]
    return _from_entries(x) if few else np.stack([row[0] for row in x], axis=-2)


def _eliminate_columns(a, first, count):
    """Factors `count` columns, whose diagonal starts at row `first`."""
    i, j = np.arange(a.shape[-2]), np.arange(a.shape[-1])
    order, odd = np.broadcast_to(i, a.shape[:-1]), np.zeros(a.shape[:-2], bool)
    for column in range(count):
        k = first + column
        best = np.argmax(np.where(i >= k, _pivot_size(a[..., column]), -1), axis=-1)
        exchange = np.where(i == k, best[..., None], np.where(i == best[..., None], k, i))
        order, odd = np.take_along_axis(order, exchange, -1), odd ^ (best != k)
        a = np.take_along_axis(a, exchange[..., None], -2)
        factors = (a[..., column] / _off_zero(a[..., k, column, None]))[..., None]
        below = np.where(j == column, factors, a - factors * a[..., k, None, :])
        a = np.where((i[:, None] > k) & (j >= column), below, a)
    return a, order, odd


def _lu_by_panels(a):
    n = a.shape[-1]
    a, i = _in_whole_panels(a)
    order, odd = np.broadcast_to(i, a.shape[:-1]), np.zeros(a.shape[:-2], bool)
    for first in range(0, len(i), _PANEL):
        own, place = _panel_at(first, i)
        panel, moved, flipped = _eliminate_columns(a[..., own], first, _PANEL)
        order, odd = np.take_along_axis(order, moved, -1), odd ^ flipped
        a = np.take_along_axis(a, moved[..., None], -2)
        upper = _substitute_rows(panel[..., own, :], a[..., own, :], True, True)
        is_later = i >= first + _PANEL
        right = np.where(is_later[:, None], a - panel @ upper, upper[..., place, :])
        right = np.where(i[:, None] < first, a, right)
        a = np.where(is_later, right, np.where(i < first, a, panel[..., place]))
    return a[..., :n, :n], order[..., :n], odd


def _lu(a):
    """With partial pivoting: both factors in one matrix, the order of the rows, and its parity."""
    if _takes_panels(a):
        return _lu_by_panels(a)
    return _eliminate_columns(a, 0, min(a.shape[-2] - 1, a.shape[-1]))


def _substitute_rows(a, x, lower, unit_diagonal):
    n = a.shape[-1]
    i = np.arange(n)[:, None]
    for step in range(n):
        k = step if lower else n - 1 - step
        known = x[..., k, None, :]
        known = known if unit_diagonal else known / a[..., k, k, None, None]
        rest = np.where(i > k if lower else i < k, x - a[..., k, None] * known, x)
        x = np.where(i == k, known, rest)
    return x


def _substitute_panels(a, x, lower, unit_diagonal):
    n = a.shape[-1]
    a, i = _in_whole_panels(a)
    x = np.pad(x, [(0, 0)] * (x.ndim - 2) + [(0, len(i) - n), (0, 0)])
    for step in range(0, len(i), _PANEL):
        first = step if lower else len(i) - _PANEL - step
        own, place = _panel_at(first, i)
        panel = a[..., own]
        known = _substitute_rows(panel[..., own, :], x[..., own, :], lower, unit_diagonal)
        is_before, is_after = i[:, None] < first, i[:, None] >= first + _PANEL
        rest = np.where(is_after if lower else is_before, x - panel @ known, x)
        x = np.where(is_before | is_after, rest, known[..., place, :])
    return x[..., :n, :]


def _substitute(a, b, lower, unit_diagonal):
    """Solves with one triangle of a."""
    x = np.broadcast_to(b, (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]))
    method = _substitute_panels if _takes_panels(a) else _substitute_rows
    return method(a, x, lower, unit_diagonal).copy()


def _solve_factored(lu, order, b):
    shape = (*np.broadcast_shapes(lu.shape[:-2], b.shape[:-2]), *b.shape[-2:])
    order = np.broadcast_to(order[..., None], shape)
    b = np.take_along_axis(np.broadcast_to(b, shape), order, -2)
    return _substitute(lu, _substitute(lu, b, True, True), False, False)


def _solve_with(method, a, b):
    """Checks a system, and gives `method` two stacks of matrices of one type."""
    a, b = _square_matrices(a), _at_least_single(b)
    columns = b[:, None] if b.ndim == 1 else _matrices(b)
    if columns.shape[-2] != a.shape[-1]:
        raise ValueError(f"a has {a.shape[-1]} rows, but b has {columns.shape[-2]}")
    dtype = np.result_type(a, b)
    x = method(a.astype(dtype), columns.astype(dtype))
    return x[..., 0] if b.ndim == 1 else x


def _solve_general(a, b):
    return _solve_unrolled(a, b) if _is_tiny(a.shape[-1]) else _solve_factored(*_lu(a)[:2], b)


def _has_computed_order(a):
    return np.ndim(a) == 2 and not core._is_known(np.shape(a)[0] + np.shape(a)[1])


def _within_identity(a):
    """A matrix such as h[:k, :k] at its greatest order. The identity beyond it changes nothing."""
    rows, columns = a.shape
    assert rows == columns, "Last 2 dimensions of the array must be square"
    whole = np.eye(min(core._greatest(rows), core._greatest(columns)), dtype=a.dtype)
    whole[:rows, :columns] = a
    return whole


def solve(a, b):
    if _has_computed_order(a) and np.ndim(b) <= 2:
        whole, b = _within_identity(a), np.asarray(b)
        sides = np.zeros((len(whole), *b.shape[1:]), b.dtype)
        assert len(b) == len(a), "the matrix and the right-hand side differ in length"
        sides[: len(b)] = b
        return solve(whole, sides)[: len(a)]
    return _solve_with(_solve_general, a, b)


def inv(a):
    if _has_computed_order(a):
        return inv(_within_identity(a))[: len(a), : len(a)]
    a = _square_matrices(a)
    return _solve_general(a, np.eye(a.shape[-1], dtype=a.dtype))


def _pivots(a):
    """With the parity of the exchanges."""
    a = _square_matrices(a)
    if _is_tiny(a.shape[-1]):
        rows = _entries(a)
        odd = _eliminate_unrolled(rows)
        return [rows[k][k] for k in range(len(rows))], odd
    lu, _, odd = _lu(a)
    return np.diagonal(lu, 0, -2, -1), odd


def det(a):
    a = _within_identity(a) if _has_computed_order(a) else a
    pivots, odd = _pivots(a)
    if _is_sequence(pivots):
        product, nearby = pivots[0], _off_zero(pivots[0])
        for pivot in pivots[1:]:
            product, nearby = product * pivot, nearby * _off_zero(pivot)
    else:
        product, nearby = np.prod(pivots, axis=-1), np.prod(_off_zero(pivots), axis=-1)
    product = np.where(odd & (product != 0), -product, product)
    return _with_derivative(product, np.where(odd, -nearby, nearby))


def slogdet(a):
    pivots, odd = _pivots(a)
    pivots = np.stack(pivots, axis=-1) if _is_sequence(pivots) else pivots
    sign = np.prod(np.sign(pivots), axis=-1)
    sign = np.where(odd & (sign != 0), -sign, sign)
    return core._named("sign logabsdet", (sign, np.sum(np.log(abs(pivots)), axis=-1)))


def _cholesky_unrolled(a):
    rows = _entries(a)
    for j in _unrolled(len(rows)):
        above = rows[j][:j]
        root = np.sqrt(rows[j][j].real - sum(_squared_magnitude(entry) for entry in above))
        rows[j][j] = root.astype(a.dtype)
        for i in _unrolled(j + 1, len(rows)):
            known = sum(own * np.conj(other) for own, other in zip(rows[i], above))
            rows[i][j], rows[j][i] = (rows[i][j] - known) / root, np.zeros_like(rows[j][j])
    return _from_entries(rows)


def _cholesky_columns(a, first):
    """Factors all of a's columns, whose diagonal starts at row `first`."""
    i, j = np.arange(a.shape[-2]), np.arange(a.shape[-1])
    for column in range(len(j)):
        root = np.sqrt(a[..., first + column, column, None].real)
        own = np.where(i == first + column, root, a[..., column] / root)
        rest = a - own[..., None] * np.conj(own[..., None, first + j])
        is_left = (j > column) & (i[:, None] >= first + j)
        a = np.where(j == column, own[..., None], np.where(is_left, rest, a))
    return a


def _cholesky_by_panels(a):
    n = a.shape[-1]
    a, i = _in_whole_panels(a)
    for first in range(0, len(i), _PANEL):
        own, place = _panel_at(first, i)
        panel = _cholesky_columns(a[..., own], first)
        done = np.where(i < first, a, panel[..., place])
        a = np.where(i >= first + _PANEL, a - panel @ _adjoint(panel), done)
    return a[..., :n, :n]


def cholesky(a, *, upper=False):
    a = _square_matrices(a)
    if upper:
        return _adjoint(cholesky(_adjoint(a)))
    if _is_tiny(a.shape[-1]):
        return _cholesky_unrolled(a)
    return np.tril(_cholesky_by_panels(a) if _takes_panels(a) else _cholesky_columns(a, 0))


def matrix_power(a, n):
    a, n = np.asarray(a), core._pinned(n)
    _square_matrices(a)
    if n < 0:
        return matrix_power(inv(a), -n)
    if n <= 1:
        return a if n else np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape).copy()
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half

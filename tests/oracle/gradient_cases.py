"""Functions to differentiate. Each is text that NumPy, JAX and mjit can all run.

A case's parameters are among the names in `inputs`. Its result may be an array, which is then
summed with fixed weights.
"""

import dataclasses
import textwrap

import numpy as np


def inputs():
    random = np.random.default_rng(7)

    def uniform(low, high, *shape):
        return random.uniform(low, high, shape)

    return {
        "u": uniform(0.1, 0.9, 7),
        "v": uniform(-2, 2, 7),
        "w": uniform(-2, 2, 3),
        "long": uniform(-1, 1, 45),
        "a": uniform(-1, 1, 4, 7),
        "b": uniform(-1, 1, 7, 3),
        "m": uniform(-1, 1, 7, 7) + 6 * np.eye(7),
        "t": uniform(0.5, 1.5, 2, 3, 4),
        "s": np.array(0.7),
        "z": uniform(0.2, 1, 5) + 1j * uniform(-1, 1, 5),
        "q": uniform(-1, 1, 5) + 1j * uniform(0.2, 1, 5),
        "whole": np.array([1.0, 2, 8, 10, 24]),  # where special functions change their method
        "ties": np.array([0.0, 1, -1, 1, 0, 2, 2]),
        "others": np.array([0.0, 1, 1, -1, 2, 2, 0]),
        # These are never parameters.
        "picks": np.array([3, 0, 3, 6, -1, 2, 3]),
        "order": np.array([4, 0, 6, 1, 5, 2, 3]),
        "starts": np.array([0, 3, 3, 20, 45]),
        "count": np.array(37),
    }


@dataclasses.dataclass(frozen=True)
class Case:
    parameters: str
    body: str
    for_jax: str | None = None  # where JAX spells it otherwise; empty if it cannot
    is_smooth: bool = True  # so finite differences can judge it
    misleads_jax_twice: bool = False  # its second derivative is wrong in JAX

    def definition(self, name, jax=False):
        body = self.for_jax if jax and self.for_jax else self.body
        body = textwrap.dedent(body).strip() if "\n" in body else f"return {body}"
        return f"def {name}({self.parameters}):\n{textwrap.indent(body, '    ')}\n"


def each(parameters, expressions, **options):
    return [Case(parameters, line.strip(), **options) for line in expressions.strip().split("\n")]


def calls(parameters, names, **options):
    return [Case(parameters, f"np.{name}({parameters})", **options) for name in names.split()]


def in_place(parameters, body):
    return Case(parameters, body, for_jax="")


ELEMENTWISE = [
    *calls("u", "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan"),
    *calls("u", "sinh cosh tanh arcsinh arctanh square reciprocal negative floor sign sinc"),
    *calls("u, v", "add subtract multiply divide power arctan2 hypot logaddexp copysign"),
    *calls("v, u", "mod fmod floor_divide minimum maximum fmin fmax"),
    *each(
        "u, v",
        """
        np.arccosh(1 + u) * abs(v)
        erf(v) * erfc(u) + rsqrt(u) * sigmoid(v)
        v**3 + u**-2 + u**0.5 + 2.0**v + v**0
        np.where(v > 0, u * v, np.sin(u)) * np.clip(v, -1, u)
        """,
    ),
    Case("u, v", "np.nextafter(u, 9) * v + np.spacing(v)", for_jax=""),
    Case("u, v", "u * stop_gradient(u * v) + v", is_smooth=False),
    Case("u, v", "(u.astype(np.float32) * 2).astype(np.float64) * v", is_smooth=False),
]

KINKS = [
    *calls("ties", "abs max min sort sinc", is_smooth=False),
    Case("ties, others", "np.hypot(ties, others)", is_smooth=False, misleads_jax_twice=True),
    Case("ties, others", "np.hypot(ties[1:], others[1:])", misleads_jax_twice=True),
    *calls("ties, others", "maximum minimum fmax fmin copysign logaddexp", is_smooth=False),
    *each(
        "ties",
        """
        relu(ties)
        sigmoid(ties) + np.clip(ties, 0, 1)
        ties**2.0 + ties**3 + np.prod(ties[:4]) + np.cumprod(ties[1:])[-1]
        logsumexp(ties) * softmax(ties)
        abs(ties * (1 + 1j))
        top_k(ties, 3)[0]
        np.interp(ties, np.arange(-2.0, 4), np.arange(6.0) ** 2)
        elu(ties) + softplus(ties)
        """,
        is_smooth=False,
    ),
]

COMPLEX = [
    *calls("z", "exp log sqrt sin cos tan sinh cosh tanh expm1 log1p abs angle conj real imag"),
    *calls("z", "prod cumprod cumsum mean var"),
    *each("z, q", "z * q / (z - q)\n z**q\n np.vdot(z, q) * z"),
    Case("z", "np.sign(z)", for_jax=""),  # JAX gives 0
    Case("z, v", "z * v[:5] + np.exp(1j * v[2:])"),
]

MOVES = [
    *each(
        "a",
        """
        a.T[::-2, 1:] * a[1:, ::2].T
        a[1] * a[-1] + a[2, 3] * a[:, 0].sum()
        a.reshape(7, 2, 2).transpose(2, 0, 1) ** 2
        np.concatenate([a, a[:0], a[:2] ** 2]) * np.roll(a, 2, axis=1)[0]
        np.pad(a, 2, mode="reflect") ** 2 + np.pad(a, 2)
        np.tile(a, (2, 1)) * np.repeat(a, 2, axis=0)
        a[:, picks] * a[picks % 4, order]
        a[picks[:, None] % 4, picks] ** 2
        np.take_along_axis(a, np.argsort(a, axis=0), axis=0) ** 2
        """,
    ),
    *each("m", "np.diag(m) * np.trace(m)\n np.tril(m) @ np.diag(m[0])"),
    *each(
        "long",
        """
        long[np.arange(41)[:, None] + np.arange(5)] ** 2
        long[np.arange(3)[:, None] * 2 + np.arange(30) + 1] ** 2
        np.diff(long, 2) * long[1:-1]
        """,
    ),
    Case("a, b, w", "np.tanh(a @ b + w) @ w"),
    Case("t, a", "np.sum((t @ a) ** 2, axis=(0, 2))"),
    Case("s, v", "np.outer(v, v * s) + s"),
]

FOLDS = [
    *calls("ties", "prod cumprod"),
    *[
        Case("t", f"np.{name}(t, axis={axis})")
        for name in ["sum", "prod", "max", "min", "std"]
        for axis in ["1", "(0, 2)"]
    ],
    *[Case("t", f"np.{name}(t, axis=1)") for name in ["cumsum", "cumprod", "sort"]],
    *each("a", "softmax(a) * logsumexp(a, axis=0)\n top_k(a, 2)[0] * np.linalg.norm(a)"),
]

UPDATES = [
    Case(
        "u, v",
        """
        u[1:6:2] = v[:3] * u[:3]
        w = u[::-1]
        w[:2] *= v[5:]
        u += np.sin(u)
        return u * w
        """,
        for_jax="""
        u = u.at[1:6:2].set(v[:3] * u[:3])
        u = u.at[5:].set(u[5:] * v[5:][::-1])
        u = u + np.sin(u)
        return u * u[::-1]
        """,
    ),
    in_place(
        "z, v",
        """
        z.real[:2] = v[:2] ** 2
        z.imag[:] *= v[2:]
        return z * z
        """,
    ),
    Case(
        "long, w",
        """
        at = int(np.argmax(w)) * 5
        long[at : at + 3] = w * long[at + 1 : at + 4]
        return long * long[at]
        """,
        for_jax="",
    ),
]


def scattered(statement, for_jax):
    """Updates v through `picks`, which repeats indices."""
    return Case("u, v", f"{statement}\nreturn v * v", f"v.at[picks].{for_jax}(u) ** 2")


SCATTERS = [
    scattered("v[picks] = u", "set"),
    scattered("np.add.at(v, picks, u)", "add"),
    scattered("np.subtract.at(v, picks, u)", "subtract"),
    scattered("np.maximum.at(v, picks, u)", "max"),
    scattered("np.minimum.at(v, picks, u)", "min"),
    in_place("ties, u", "np.multiply.at(u, picks, ties)\nreturn u"),
    in_place("a, v", "a[picks % 4, order] *= v\na[:, picks] += np.sin(v)\nreturn a * a"),
    Case("u", "np.bincount(order // 2, weights=u * u) ** 2"),
    Case("u, v", "np.histogram(v, 4, (-2, 2), weights=u)[0] ** 2"),
    in_place(
        "long, s",
        """
        y = np.zeros(7)
        for i in range(20):
            np.add.at(y, picks, np.sin(y * s + long[i : i + 7]))
        return y
        """,
    ),
]

MASKS = [
    Case("u, v", "np.sqrt(v[v > 0]).sum() * u[v > 0].mean() + v[v < 0].max() * u[v < 0].prod()"),
    Case("a, v", "np.sum(np.cumsum(a[:, v > 0], axis=1) ** 2) + np.sum(a[a[:, 0] > 0] ** 3)"),
    Case("v", "v[v > 0][1] * v[np.nonzero(v < 0)][-1] * np.sort(v[v < 0])[1]"),
    Case("v", "np.unique(v)[2] ** 2", for_jax=""),  # JAX gives 0
    Case("v", "np.sum(np.log(v[v > 0]) * np.arange(np.sum(v > 0))) + np.std(v[v < 0])"),
    in_place("u, v", "m = v > 0\nv[m] = np.sqrt(v[m]) * u[m]\nv[~m] *= u[0]\nreturn v * v"),
    in_place("u, v", "v[v > 0] = u[: np.sum(v > 0)] ** 2\nv[v < -1] = 0\nreturn v * v"),
    in_place(
        "v, s",
        """
        for i in range(12):
            v[v > 0] = np.sin(v[v > 0] * s) - 0.1
            v = v + 0.1 * np.sum(v[v < 0] ** 2)
        return v
        """,
    ),
]

LIBRARY = [
    Case("a, b, w", "np.einsum('ij,jk,k->i', a, b, w) * np.tensordot(a, b, 1)[:, 0]"),
    *each("m, v", "np.linalg.solve(m, v)\n np.linalg.solve(m[:3, :3], v[:3])"),
    *each(
        "m",
        """
        np.linalg.inv(m[::-1]) * np.linalg.det(m[:4, :4] / 6) + np.linalg.slogdet(m)[1]
        np.linalg.cholesky(m @ m.T) * np.linalg.cholesky(m[:3] @ m[:3].T)[2, 1]
        np.linalg.qr(m[:, :3])[0] * np.linalg.norm(m, 1)
        np.cov(m) * np.corrcoef(m.T)
        """,
    ),
    *each(
        "long, w",
        """
        np.convolve(long, w, "same") * np.gradient(long, 0.5)
        np.interp(w / 3, np.sort(long[:9]), long[9:18]) + np.polyval(w, w)
        np.median(long) * np.quantile(long, 0.3) * np.nanstd(w) * np.maximum.accumulate(long)
        np.fft.irfft(np.fft.rfft(long[:20]) ** 2) * np.fft.fft(w)[1]
        """,
    ),
]

SCIPY = [
    *[Case("u", f"scipy.special.{name}(u)") for name in ["ndtri", "logit", "entr"]],
    Case("ties", "scipy.special.ndtr(ties)"),
    Case("ties", "scipy.special.i1(ties)", misleads_jax_twice=True),
    *[Case("whole", f"scipy.special.{name}(whole)") for name in ["gammaln", "digamma", "i0e"]],
    Case("whole", "np.log(scipy.special.gamma(whole))"),
    Case("u", "scipy.special.erfinv(u - u[0])"),
    Case("u, ties", "scipy.special.xlogy(ties, u)"),
    Case("whole", "scipy.special.betaln(whole[:, None], whole)", for_jax=""),
    Case("whole", "np.log(scipy.special.binom(whole + 3, whole))", for_jax=""),
    Case("whole", "scipy.special.j0(whole) + scipy.special.y1(whole)", for_jax=""),
    Case("ties", "scipy.special.exprel(ties) + scipy.special.erfcx(ties)", for_jax=""),
    Case("ties", "scipy.special.i0(ties)", for_jax=""),  # JAX gives 1 at 0
]

BRANCHES = [
    Case(
        "v, s",
        """
        if s > 1:
            y = np.sqrt(v - 5).sum() * np.log(-s)
        elif s > 0.5:
            y = (v * s).sum() ** 2
        else:
            return np.arccos(v + 9).max()
        return y * s
        """,
    ),
    in_place(
        "v, s",
        """
        if s < 0:
            v[2:] = np.sqrt(v[2:] - 5)
            for i in range(20):
                v[0] = v[0] * np.log(-s)
        for i in range(len(v) + 3):
            if v[i % 7] > 0:
                v[i % 7] = np.sqrt(v[i % 7]) * s
        return v
        """,
    ),
    in_place(
        "v, s",
        """
        y = v * 1
        for i in range(20):
            y = y * np.log(-s)
        return y if s < 0 else v * s
        """,
    ),
    # JAX gives NaN here.
    Case("v", "np.where(v > 0, np.sqrt(v), 0) * np.where(v < 0, np.log(-v), 1)", for_jax=""),
]

LOOPS = [
    Case(
        "v, m, s",
        """
        total = 0.0
        for i in range(12):
            v = np.tanh(m @ v * 0.1 + s * i)
            total = total + v.max() * v[i % 7]
        return total
        """,
    ),
    Case(
        "u, v",
        """
        for i in range(11):
            u, v = v, np.sin(u) + 0.3 * v
        return u
        """,
    ),
    Case(
        "v, s",
        """
        for i in range(int(count)):
            v = v + 0.05 * np.sin(v * s + i)
        return v
        """,
    ),
    Case(
        "v, s",
        """
        for i in range(100):
            v = v * s + np.cos(v) * 0.1
            if abs(v).max() < 0.4:
                break
        return v
        """,
    ),
    Case(
        "v, s",
        """
        for i in range(10**9):
            if i % 3 == 1:
                continue
            v = np.sin(v) * s + 0.2
            if v.sum() * i > 60:
                return v * i
        return v
        """,
    ),
    Case(
        "w, s",
        """
        for i in range(int(count) // 9):
            for j in range(i * int(count) // 20):
                for k in range(9):
                    w = w + 0.02 * np.sin(w * s + j)
        return w
        """,
    ),
    in_place(
        "long, s",
        """
        y = np.zeros_like(long)
        for i in range(1, len(long)):
            y[i] = np.sin(y[i - 1] * s) + long[i] * long[i - 1]
        return y
        """,
    ),
    in_place(
        "long, s",
        """
        new = long.copy()
        for step in range(15):
            new[1:-1] = long[1:-1] + s * np.sin(long[2:] - 2 * long[1:-1] + long[:-2]) / 4
            long, new = new, long
        return long
        """,
    ),
    in_place(
        "long",
        """
        y = np.zeros(4)
        for row in range(4):
            for k in range(starts[row], starts[row + 1]):
                y[row] = np.cos(y[row]) * long[k]
            y[row] += np.sum(np.sqrt(long[starts[row] : starts[row + 1]] + 2))
        return y
        """,
    ),
    in_place(
        "long",
        """
        table = np.outer(long[:10], long[10:21])
        for i in range(1, 10):
            for j in range(1, 11):
                table[i, j] += np.logaddexp(table[i - 1, j], table[i, j - 1]) * 0.5
        return table[-1]
        """,
    ),
    in_place(
        "long",
        """
        m = np.outer(long[:10], long[:10]) + np.eye(10) * 2
        for j in range(10):
            m[j, j] = np.sqrt(m[j, j] - m[j, :j] @ m[j, :j])
            m[j + 1 :, j] = (m[j + 1 :, j] - m[j + 1 :, :j] @ m[j, :j]) / m[j, j]
        return np.tril(m)
        """,
    ),
    in_place(
        "long",
        """
        y = np.ones(12)
        for i in range(1, 12):
            y[i] = np.log(np.arange(12) * -1.0 + i + long[:12] ** 2 * 0.1)[:i].sum()
            y[i] += np.cumsum(long[i::-1] * long[: i + 1]).max() + np.prod(1 + long[i : 3 * i : 2])
        return y
        """,
    ),
    Case(
        "z",
        """
        y = z
        for i in range(10):
            y = 0.2 * y * y + z * 0.5
        return y
        """,
    ),
]

GROUPS = {
    "elementwise": ELEMENTWISE,
    "kinks": KINKS,
    "complex": COMPLEX,
    "moves": MOVES,
    "folds": FOLDS,
    "updates": UPDATES,
    "scatters": SCATTERS,
    "masks": MASKS,
    "library": LIBRARY,
    "scipy": SCIPY,
    "branches": BRANCHES,
    "loops": LOOPS,
}

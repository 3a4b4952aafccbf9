"""Loops at the edges of what a region can carry: the same text runs in NumPy and in mjit."""

import numpy as np
import pytest
from backend import Backend, Failure
from test_language import in_mjit, in_numpy

NEST = "".join(f"{' ' * k}for i{k} in range(m.shape[0] // 2 - {k} % 2):\n" for k in range(18))

# Those with 90,000 steps or more are too long to unroll.
PROGRAMS = {
    "integer past 64 bits": """
a, b = 0, 1
for k in range(1100):
    a, b = b, (a * 6364136223846793005 + b) % 1000000007
y = v + a""",
    "integer past 64 bits in a nest": """
h = 1
for k in range(3):
    for j in range(1030):
        h = (h * 2**40 + j) % (2**40 - 87)
y = m + h""",
    "integer past 64 bits after its loop": """
n = 0
for k in range(1100):
    n += 2
y = n**7 % 1000003""",
    "integer that stays small": """
seed, y = 1, v.copy()
for k in range(100000):
    seed = (seed * 1103515245 + 12345) % 2**31
    y[seed % 5] += 1""",
    "rebinding in a branch": """
y = m.copy()
for k in range(100000):
    if y[0, 0] > 5:
        y = y - 9
    y[0] += 2""",
    "rebinding, and a jump before a write": """
y, w = m.copy(), m * 2
for k in range(100000):
    if y[1, 1] % 3 == 0:
        y[1, 1] += 1
        continue
    if w[0, 0] < y[0, 0]:
        y, w = w, y
    y[k % 4] = (y[k % 4] + w[0] + 1) % 7""",
    "a break before a swap and a write": """
y, w = m.copy(), m * 2
for k in range(100000):
    if k > 70 and y[1, 1] % 3 == 0:
        break
    if w[0, 0] < y[0, 0]:
        y, w = w, y
    y[k % 4] = (y[k % 4] + w[0] + 1) % 7
y = y - w""",
    "a long row of swaps": """
y, w = m.copy(), m * 2
for k in list(range(70)):
    if w[0, 0] < y[0, 0]:
        y, w = w, y
    y[0, 0] += k
y = y - w""",
    "rebinding in an inner loop": """
y = m.copy()
for k in range(10000):
    for j in range(9):
        y = (y + j) % 11
    y[0] += 1""",
    "deep nest": f"y = m.copy()\n{NEST}{' ' * 18}y[i0, i16] += i8",
    "arrays without axes": """
def bump(a):
    a += 1
t, s = np.zeros(()), np.float64(0)
same, kept = t, t[()]
for k in range(20):
    bump(t); bump(s)
same[...] = t * 2
y = np.array([t, s, kept])""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_loops_agree_with_numpy(name):
    (got,) = in_mjit("cpu", ["y"], PROGRAMS[name])
    np.testing.assert_array_equal(got, in_numpy(PROGRAMS[name]), strict=True)


@pytest.mark.parametrize("version", [0, 1, 63, 64, 99])
@pytest.mark.parametrize(("written", "read"), [("y", "old"), ("old", "y")])
def test_a_write_spoils_every_version_that_an_array_may_be(version, written, read):
    text = f"""y = m.copy()
for k in list(range(100)):
    if k == {version}:
        old = y
    if y[0, 0] > k:
        y = y - 1
{written}[0] = 5"""
    with pytest.raises(Failure, match="may share memory"):
        in_mjit("cpu", [read], text)


@pytest.mark.parametrize(
    "text",
    [
        "if m[0, 0] > 0:\n    b = a\na += 1\nif m[0, 1] > 0:\n    b = c",
        "for k in range(100000):\n    if a[0, 0] > k:\n        b = c\n    c += 1\n    b, a = a, b",
        "if m[0, 0] > 0:\n    b = a\na += 1\nfor k in range(int(m[0, 1])):\n    b = c * k",
    ],
)
def test_a_spoiled_array_that_is_then_rebound_is_not_said_to_change_its_shape(text):
    with pytest.raises(Failure, match="may share memory"):
        in_mjit("cpu", ["b"], "a, b, c = m.copy(), m * 2, m + 1\n" + text)


def test_an_input_without_axes_is_written_through():
    text = "def put(a):\n    a[...] = 7\nother = t\nput(t)\n"
    assert Backend("cpu").run(["t + other"], {"t": np.array(1.0)}, text) == [14]


def test_an_integer_that_overflows_in_too_long_a_loop_is_an_error():
    with pytest.raises(Failure, match="64 bits"):
        in_mjit("cpu", ["h % 7"], "h = 1\nfor k in range(10**6):\n    h = h * 3 + k")

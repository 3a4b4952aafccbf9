"""What the library is planned as, and those of its values that the snippets cannot judge."""

import re
import subprocess

import numpy as np
import pytest
from backend import BUILD, Backend, Failure
from scipy import special


def kernels(declaration, expression):
    """Each launch's schedule on an H100."""
    program = f"in {declaration}\nout y = {expression}"
    command = [BUILD / "mjit", "compile", "-e", program, "--arch", "sm_90", "--emit", "plan"]
    plan = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return re.findall(r"^mjit_kernel_\d+: (.*)", plan, re.MULTILINE)


@pytest.mark.parametrize("type_name", ["f32", "bf16"])
@pytest.mark.parametrize(
    ("contraction", "product"),
    [
        ("einsum('bij,bjk->bik', a, b)", "a @ b"),
        ("einsum('bij,bkj->bik', a, b)", "a @ b.mT"),
        ("einsum('ij,jk', a[0], b[0], precision='tf32')", "matmul(a[0], b[0], precision='tf32')"),
        ("tensordot(a[0], b[0], 1, precision='tf32')", "matmul(a[0], b[0], precision='tf32')"),
    ],
)
def test_a_contraction_is_planned_as_a_product(type_name, contraction, product):
    declaration = f"a, b: {type_name}[8, 1024, 1024]"
    assert kernels(declaration, contraction) == kernels(declaration, product)


def test_precision_rounds_the_factors_of_a_contraction_and_of_its_gradient():
    inputs = {"x": np.float32([1 + 2**-11, 1 + 2**-12]), "unit": np.eye(2, dtype="f4")}
    expressions = [
        "einsum('i,ij', x, unit, precision='tf32')",
        "vjp(lambda v: matmul(v, unit, precision='tf32'), x)[1](x)[0]",
    ]
    for result in Backend("cpu").run(expressions, inputs):
        assert result.tolist() == [1 + 2**-10, 1]
    with pytest.raises(Failure, match="precision is"):
        Backend("cpu").run(["einsum('i,ij', x, unit, precision='low')"], inputs)


@pytest.mark.parametrize("order", [3, 6])
def test_a_batch_of_small_inverses_is_one_kernel(order):
    assert len(kernels(f"a: f32[65536, {order}, {order}]", "np.linalg.inv(a)")) == 1


@pytest.mark.parametrize(("length", "most"), [(16, 1), (256, 4), (1000, 6), (1009, 14)])
def test_an_fft_takes_few_kernels(length, most):
    assert len(kernels(f"x: c64[4096, {length}]", "np.fft.fft(x)")) <= most


def test_a_solver_has_no_more_kernels_at_a_short_length_than_at_a_long_one():
    short, long = [kernels(f"a: f64[4096, {n}, {n}]", "np.linalg.inv(a)") for n in (8, 12)]
    assert len(short) <= len(long)


def test_names_that_numpy_lacks_or_has_dropped():
    x = np.array([-30, -2.5, -0.1, 0, 0.7, 4, 30])
    bend = np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)
    values = {
        "relu(x)": x.clip(0),
        "leaky_relu(x, 0.2)": np.maximum(x, 0.2 * x),
        "elu(x, 2.0)": np.where(x > 0, x, 2 * np.expm1(x)),
        "silu(x)": x * special.expit(x),
        "gelu(x)": x * special.expit(2 * bend),
        "gelu(x, approximate=False)": x * special.ndtr(x),
        "log_softmax(x)": special.log_softmax(x),
        "one_hot(arange(-1, 4), 3)": np.eye(5, 3, -1, np.float32),
        "np.trapz(x)": np.trapezoid(x),
        "np.in1d(x[:6].reshape(2, 3), [0, 4, 5])": np.isin(x[:6], [0, 4, 5]),
        "np.in1d(x, x[x > 0], invert=True)": x <= 0,
        "np.row_stack([x, x])": np.vstack([x, x]),
    }
    results = Backend("cpu").run(values, {"x": x})
    for (expression, right), got in zip(values.items(), results, strict=True):
        np.testing.assert_allclose(got, right, 1e-14, 1e-14, err_msg=expression, strict=True)


def test_eigenvectors_of_matrices_that_are_defective_or_stall_the_shifts():
    odd = [np.eye(5, k=1), np.ones((5, 5)), np.zeros((5, 5)), np.roll(np.eye(5), 1, 0)]
    a = np.concatenate([odd, np.random.default_rng(0).integers(-1, 2, (300, 5, 5))])
    values, vectors = Backend("cpu").run(["np.linalg.eig(a)[0]", "np.linalg.eig(a)[1]"], {"a": a})
    np.testing.assert_allclose(a @ vectors, vectors * values[:, None], atol=1e-13)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1)
    np.testing.assert_allclose(values.sum(1), np.linalg.trace(a), atol=1e-13)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("x.resize(2, 2)", "cannot resize an array in place"),
        ("np.linalg.qr(x[None]).T", "its fields are Q R"),
        ("np.poly1d(x).variable", "mjit has no 'poly1d.variable'"),
        ("[a + b for a, b in [x[x > 0]]][0]", "not as many as the values: 3"),
        ("np.histogram(x, 'fd', (0, 1e9))[0]", "more than 65,536 bins"),
        ("np.sum(x, mean=1)", "no parameter 'mean'"),
    ],
)
def test_what_the_library_cannot_do_is_refused(expression, message):
    with pytest.raises(Failure, match=message):
        Backend("cpu").run([expression], {"x": np.arange(4.0)})


@pytest.mark.parametrize("update", ["a[a > 0] *= 2", "a[b[:, 0] > 0] += 1", "a[:, b[0] > 0] -= 1"])
def test_an_update_through_a_mask_compacts_nothing(update):
    assert len(kernels(f"b: f32[1000, 1000]\na = b.copy()\n{update}", "a")) == 1

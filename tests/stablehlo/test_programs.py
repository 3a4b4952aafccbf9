"""Whole programs, from the text that jax.export writes, against XLA on the CPU."""

import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from jax_programs import PROGRAMS, cross_entropy
from with_xla import check, module_text

import mjit

SAMPLES = Path(__file__).resolve().parents[2] / "samples" / "embedding"


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_agrees_with_xla(name):
    function, make_inputs = PROGRAMS[name]
    check(function, *make_inputs(False), form="exported")


def test_a_trained_model_runs_from_c(tmp_path):
    model, sample = tmp_path / "model.mlir", tmp_path / "sample"
    subprocess.run([sys.executable, SAMPLES / "export_model.py", model], check=True)
    library = mjit.get_library()
    options = [f"-I{mjit.get_include()}", library, f"-Wl,-rpath,{Path(library).parent}"]
    strict = ["cc", "-std=c99", "-pedantic", "-Wall", "-Werror"]
    subprocess.run([*strict, SAMPLES / "run_model.c", *options, "-o", sample], check=True)
    lines = subprocess.run([sample, model], capture_output=True, check=True).stdout.splitlines()
    assert [line.split()[-1] for line in lines] == [b"1.0", b"0.0", b"1.0"]


def emitted(text, stage, folder):
    (folder / "m.mlir").write_text(text)
    command = ["compile", folder / "m.mlir", "--arch", "sm_90", "--tf32", "--emit", stage]
    program = Path(mjit.__file__).parent / "bin" / "mjit"
    return subprocess.run([program, *command], capture_output=True, text=True, check=True).stdout


# Each length of the program's small form stands for a large one.
@pytest.mark.parametrize(
    ("name", "large"),
    [
        ("cnn_loss", {2: 32, 4: 64, 8: 128, 10: 1024}),
        ("transformer_backward", {6: 256, 32: 256, 96: 768, 128: 1024}),
    ],
)
def test_every_large_product_is_tiled(name, large, tmp_path):
    function, make_inputs = PROGRAMS[name]
    small = make_inputs(False)
    arguments = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct([large.get(n, n) for n in x.shape], x.dtype), small
    )
    kernels = emitted(module_text(function, arguments), "plan", tmp_path).split("mjit_kernel_")[1:]
    products = [kernel for kernel in kernels if "sum over" in kernel and kernel.count("= tf32") > 1]
    assert products
    assert [kernel for kernel in products if "a product" not in kernel] == []


IDIOMS = {
    "update": lambda x, i: x.at[1:-1, 1:].set(0),
    "dynamic_update": lambda x, i: x.at[i[0]].add(1),
    "select": lambda x, i: jax.grad(cross_entropy)(x, i),
    "scan": lambda x, i: jax.lax.cumsum(x, 1, reverse=True),
    "argmax": lambda x, i: x.argmax(1),
    "times 20": lambda x, i: jax.lax.scan(lambda c, row: (c * row, c), x[0], x),
}


@pytest.mark.parametrize("word", IDIOMS)
def test_jaxs_idioms_become_the_graphs_own_operations(word, tmp_path):
    arguments = jax.numpy.zeros((20, 30)), jax.numpy.zeros(20, int)
    graph = emitted(module_text(IDIOMS[word], arguments), "ir", tmp_path)
    assert f" {word}" in graph
    assert "scatter" not in graph
    assert "gather" not in graph or word == "select"


def test_a_blur_gives_each_thread_whole_windows(tmp_path):
    arguments = [jax.ShapeDtypeStruct((side, side), "f4") for side in (512, 5)]
    text = module_text(lambda x, w: jax.scipy.signal.convolve2d(x, w, "valid"), arguments)
    plan = emitted(text, "plan", tmp_path)
    assert "elementwise" in plan
    assert "rows in registers" not in plan


def test_a_large_matrix_is_factored_by_panels():
    matrices = np.random.default_rng(0).standard_normal((2, 530, 530)) / 14
    with jax.enable_x64():
        check(
            lambda a: (jax.lax.linalg.lu(a), jax.numpy.linalg.slogdet(a)), matrices, platform="cpu"
        )


@pytest.mark.parametrize("lower", [True, False])
def test_large_triangles_are_made_and_solved_by_panels(lower):
    rng = np.random.default_rng(1)
    a, b = rng.standard_normal((2, 530, 530)) / 23, rng.standard_normal((2, 530, 3))

    def solve(a, b):
        factor = jax.scipy.linalg.cholesky(a, lower=lower)
        # The other triangle must not be read.
        spoiled = jax.numpy.where(factor == 0, np.nan, factor)
        return factor, jax.scipy.linalg.solve_triangular(spoiled, b, lower=lower)

    with jax.enable_x64():
        check(solve, a @ a.mT + np.eye(530), b, platform="cpu")

"""docs/limits.md: past each limit a clear refusal, and below it a result, under caps."""

import gzip
import os
import resource
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

MJIT = Path(os.environ.get("MJIT_PROGRAM", "build/mjit")).resolve()
CPU_SECONDS = 10
DATA_BYTES = 512 << 20
PLAN = ["compile", "program", "--emit", "plan", "--arch", "sm_90"]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def set_caps():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (DATA_BYTES, DATA_BYTES))


def mjit(program, *arguments):
    Path("program").write_text(program)
    return subprocess.run(
        [MJIT, *arguments], capture_output=True, text=True, check=False, preexec_fn=set_caps
    )


def assert_refused(result, words, status=1):
    assert (result.returncode, words in result.stderr) == (status, True), result.stderr[:1000]


def lines(form, count):
    return "".join(form.format(i) + "\n" for i in range(count))


PROGRAMS = {
    "text": (" " * 2**20 + "1", "1048576 bytes long"),
    "brackets": ("(" * 100000 + ")" * 100000, "100 deep"),
    "signs": ("-" * 100000 + "1", "100 deep"),
    "blocks": ("".join(" " * i + "for i in range(1):\n" for i in range(999)), "100 deep"),
    "recursion": ("def f(a): return f(a)\nf(1)", "300 deep"),
    "calls": (
        "".join(f"def f{i}(a): return f{i + 1}(a)\n" for i in range(400)) + "f0(1)",
        "300 deep",
    ),
    "loop": ("y = {i: 0 for i in range(10**12)}", "2000000 steps"),
    "doubled list": ("a = [1]\nfor i in range(60): a = a + a\nlen(a)", "2000000 steps"),
    "shared list": ("a = [1] * 99\nfor i in range(6): a = [a] * 99\narray(a)", "2000000 steps"),
    "loops in a row": (
        "in x: f32[9999]\n" + lines("while x[0] > {}: x = x / 2", 20000) + "out x",
        "200000 operations",
    ),
    "operations": ("y = ones(2)\nfor i in [0] * 10**5: y = sin(y) * y + y", "200000 operations"),
    "inputs": (lines("in x{}: f32 = 1", 1025) + "1", "1024 inputs"),
    "dims": (lines("dim n{} = 1", 1025) + "1", "1024 inputs and dims"),
    "undeclared inputs": ("+".join(f"x{i}" for i in range(1025)), "1024 inputs"),
    "outputs": (lines("out y{} = 1", 1025), "1024 outputs"),
    "axes": ("ones((1,) * 9)", "8 axes"),
    "elements": ("ones(2**30)[:, None] * ones(2**30)", "2**56 elements"),
    "doubled array": ("y = ones(2)\nfor i in range(99): y = concatenate([y, y])", "2**56 elements"),
    "grid": ("arange(2**55)", "2^31 blocks"),
    "parameters": (
        "dim n = 5000\nin x: f32[n]\nfor i in range(600): x = x[n // (i + 4000) :]\nout y = x",
        "512 arrays, scalars and sizes",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_past_a_limit_is_refused(name):
    program, words = PROGRAMS[name]
    assert_refused(mjit(program, *PLAN), words)


@pytest.mark.parametrize("keyword", ["while", "if"])
def test_a_long_row_that_may_rebind_one_name_stays_within_the_steps(keyword):
    """A step for each pair of the array's versions would be too many."""
    row = lines(keyword + " x[0] > {}: x = x / 2", 2500)
    result = mjit(f"in x: f32[9999]\n{row}out x", "compile", "program", "--emit=ir", "--arch=sm_90")
    assert result.returncode == 0, result.stderr[:1000]


def test_a_c_function_of_more_than_32_sizes_is_refused():
    program = lines("dim n{0} = 9\nin x{0}: f32[n{0}]\nout y{0} = x{0}[0]", 33)
    assert_refused(mjit(program, "compile", "program", "--emit=c", "--arch=sm_90"), "32 sizes")


def test_an_endless_program_is_refused():
    assert_refused(mjit("", "run", "/dev/zero"), "too long")


MODULE = b"func.func @main() -> tensor<f32> {\n"


def run_uncapped(*arguments):
    return subprocess.run(
        [MJIT, "run", *arguments, "--device=cpu"], capture_output=True, text=True, check=False
    )


def test_a_module_has_512_mebibytes_and_no_more():
    Path("module").write_bytes(MODULE.ljust(2**29 + 1))
    assert_refused(run_uncapped("module"), "536870912 bytes long")
    os.truncate("module", 2**12)
    os.truncate("module", 2**36)  # and one so large is not even read
    assert_refused(mjit("", "run", "module"), "512 MiB")


def test_a_row_has_a_gibibyte_and_no_more():
    mebibyte = gzip.compress(b"a" * 2**20)

    def total(*mebibytes):
        rows = [gzip.compress(b"\n1,") + mebibyte * count for count in mebibytes]
        Path("x.gz").write_bytes(gzip.compress(b"x,note" + b"\n0,a" * 2000) + b"".join(rows))
        return run_uncapped("-e", "sum(x)", "x.gz")

    assert int(total(1023, 2).stdout) == 2  # the second row does not count against the first
    assert_refused(total(1025), "a row of over 1024 MiB")


def test_an_output_beyond_the_memory_is_refused():
    assert_refused(mjit("arange(2**40)", "run", "program", "--device=cpu"), "out of host memory", 3)


def npy(shape, padding=0):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}" + " " * padding
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode()


def read(path):
    return mjit("x", "compile", "program", f"x={path}", "--emit", "ir", "--arch", "sm_90")


@pytest.mark.parametrize(
    ("shape", "padding", "words"),
    [
        ((0,), 2**16, "limit of 65536"),
        ((1,) * 9, 0, "8 axes"),
        ((2**40, 2**40), 0, "too large"),
        ((2**40,), 0, "cut short"),
    ],
)
def test_an_npy_file_past_a_limit_is_refused(shape, padding, words):
    Path("x.npy").write_bytes(npy(shape, padding))
    assert_refused(read("x.npy"), words)


def test_an_archive_past_a_limit_is_refused():
    with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy((2**28,)))
        archive.filelist[0].file_size = 2**30
    assert_refused(read("bomb.npz"), "1032 times")
    with zipfile.ZipFile("many.npz", "w") as archive:
        archive.writestr("x.npy", npy((0,)))
        archive.filelist *= 2**16 + 1
    assert_refused(read("many.npz"), "65536 members")


def test_a_number_in_a_table_has_400_characters_and_no_more():
    def total(length):
        Path("x.csv").write_text("1\n" + "2.".ljust(length, "0"))
        return mjit("sum(x)", "run", "program", "x=x.csv", "--device=cpu")

    assert float(total(400).stdout) == 3
    assert_refused(total(401), "may have 400")
    assert_refused(total(10**7), "may have 400")


def test_a_picture_has_sides_of_a_million_pixels_and_no_more():
    def draw(width):
        return mjit(f"ones((1, {width}))", "run", "program", "-o", "x.png", "--device=cpu")

    assert_refused(draw(10**6 + 1), "1,000,000")
    assert draw(10**6).returncode == 0
    assert Path("x.png").read_bytes()[16:20] == struct.pack(">I", 10**6)


def parameter_counts(program, *bindings):
    result = mjit(program, "compile", "program", *bindings, "--emit", "kernel", "--arch", "sm_90")
    assert result.returncode == 0, result.stderr
    return [kernel.count("\n  p") for kernel in result.stdout.split("kernel mjit_kernel_")[1:]]


def test_no_kernel_has_more_than_512_parameters():
    declarations = lines("dim n{0} = 9{0}\nin x{0}: f32[n{0}, n{0}]", 200)
    corners = [f"x{i}[-20:, -20:]" for i in range(200)]
    for output in ["+".join(corners), f"stack([{', '.join(corners)}])"]:
        counts = parameter_counts(f"{declarations}out y = {output}")
        assert max(counts) <= 512 < sum(counts)


def test_sizes_alone_do_not_overflow_the_parameters():
    program = "dim n = 5\ny = ones(9)\nfor i in range(900): y += n // (i + 2)\nout y"
    assert max(parameter_counts(program, "n=2000")) <= 512


def test_folds_alone_do_not_overflow_the_parameters():
    program = "in x: f32[100000]\ny = 0\nfor i in range(600): y += sum(x * i)\nout y"
    assert max(parameter_counts(program)) <= 512


def test_a_size_that_sums_hundreds_of_dims():
    declarations = lines("dim n{0} = 9{0}\nin x{0}: f32[n{0}]", 300)
    pieces = ", ".join(f"x{i}" for i in range(300))
    assert max(parameter_counts(f"{declarations}out y = concatenate([{pieces}])")) <= 512


def run(program, inputs):
    np.savez("in.npz", **inputs)
    result = mjit(program, "run", "program", "in.npz", "-o", "out.npz", "--device", "cpu")
    assert result.returncode == 0, result.stderr
    return np.load("out.npz")


def test_hundreds_of_inputs_and_outputs():
    scalars = {f"x{i}": np.int32(i * i) for i in range(600)}
    outputs = run(lines("out y{0} = x{0}", 300) + "out total = " + "+".join(scalars), scalars)
    assert [outputs[f"y{i}"] for i in range(300)] == [i * i for i in range(300)]
    assert outputs["total"] == sum(scalars.values())


def test_a_literal_of_thousands_of_numbers():
    table = np.arange(3000) ** 2 % 997
    places = np.arange(0, 3000, 7)
    assert (run(f"out y = array({table.tolist()})[i]", {"i": places})["y"] == table[places]).all()

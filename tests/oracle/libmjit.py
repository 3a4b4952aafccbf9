"""Runs programs through libmjit.so, in a process that serves many. It starts its device once, and
a crash or an endless loop costs only the program that caused it.

$MJIT_TEST_CACHE names a folder for compiled kernels. Without it, none are kept.
"""

import contextlib
import ctypes
import functools
import multiprocessing.util
import os
import pathlib
import pickle
import select
import signal
import subprocess
import sys
import tempfile

import numpy as np

BUILD = pathlib.Path(os.environ.get("MJIT_BUILD", pathlib.Path(__file__).parents[2] / "build"))
# In the order of mjit_type. NumPy has no bf16, and takes ml_dtypes' for two plain bytes.
TYPES = "- b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 V2 f4 f8 c8 c16".split()  # noqa: SIM905
PROGRAM_ERROR, MISMATCH = 1, 4
WEAK, BOUNDED = 1, 4
# What mjit_interpret runs, in place of a device.
PRETEND_DEVICES = ("interpreter", "tiny-gpu", "simulated-h100", "simulated-cpu")


def structure(*groups):
    fields = [(name, kind) for names, kind in groups for name in names.split()]
    return type("Structure", (ctypes.Structure,), {"_fields_": fields})


Error = structure(("status", ctypes.c_int), ("stage code message", ctypes.c_char_p))
# The library gives defaults to the options past `size`.
Options = structure(
    ("size", ctypes.c_size_t),
    ("device route assembler math arch without", ctypes.c_char_p),
    ("no_cache", ctypes.c_int),
    ("log reallocate user", ctypes.c_void_p),
    ("cache_folder", ctypes.c_char_p),
    ("cache_bytes", ctypes.c_uint64),
    ("cuda_context", ctypes.c_void_p),
    ("threads", ctypes.c_int),
)
Tensor = structure(
    ("name", ctypes.c_char_p),
    ("data", ctypes.c_void_p),
    ("type rank", ctypes.c_int),
    ("shape", ctypes.c_int64 * 8),
    ("strides", ctypes.c_void_p),
    ("memory flags", ctypes.c_int),
)


class Failure(Exception):
    """Its arguments are a verdict, a code and a message."""


def tensors(arrays, weak=()):
    items = [
        Tensor(
            name.encode(),
            array.ctypes.data,
            TYPES.index(array.dtype.str[1:]),
            array.ndim,
            array.shape,
            flags=WEAK * (name in weak),
        )
        for name, array in arrays.items()
    ]
    return (Tensor * len(items))(*items), len(items)


def blank(tensor):
    array = np.empty(tensor.shape[: tensor.rank], TYPES[tensor.type])
    array.reshape(-1).view(np.uint8)[:] = 107
    return array


def run_pretend_device(device, text, inputs, weak):
    with tempfile.TemporaryDirectory() as folder:
        paths = [pathlib.Path(folder, name) for name in ("program.txt", "in.npz", "out.npz")]
        paths[0].write_text(text)
        np.savez(paths[1], **inputs)
        paths[1] = paths[1] if inputs else "-"
        command = [BUILD / "mjit_interpret", *paths, device, *weak]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise Failure("failed", done.stderr.partition(":")[0], done.stderr.replace(folder, ""))
        with np.load(paths[2]) as outputs:
            return dict(outputs)


class Library:
    """Each `target` is a device, a route, and optionally a maths mode and what to go without."""

    def __init__(self):
        self.c = ctypes.CDLL(str(BUILD / "libmjit.so"))
        self.c.mjit_last_error.restype = ctypes.POINTER(Error)
        self.c.mjit_input_at.restype = ctypes.POINTER(ctypes.c_char_p)  # its name comes first
        self.contexts = {}
        self.last, self.program = None, ctypes.c_void_p()
        self.accepted = None

    def require(self, status, verdict="failed"):
        if status:
            error = self.c.mjit_last_error().contents
            verdict = {PROGRAM_ERROR: verdict, MISMATCH: "wrong"}.get(status, "failed")
            raise Failure(verdict, error.code.decode(), error.message.decode(errors="replace"))

    def context(self, *target):
        if target not in self.contexts:
            words = zip(("device", "route", "math", "without"), target, strict=False)
            cache = os.environ.get("MJIT_TEST_CACHE", "")
            options = Options(
                ctypes.sizeof(Options),
                **{name: word.encode() for name, word in words if word},
                no_cache=not cache,
                cache_folder=cache.encode() or None,
                threads=3,
            )
            context = ctypes.c_void_p()
            self.require(self.c.mjit_open(ctypes.byref(options), ctypes.byref(context)))
            self.contexts[target] = context
        return self.contexts[target]

    def parse(self, target, text):
        """Keeps the last program, so that a call with other data meets its compiled kernels."""
        if self.last != (target, text):
            self.c.mjit_program_free(self.program)
            self.last, self.program = None, ctypes.c_void_p()
            context = self.context(*(["cpu"] if target[0] in PRETEND_DEVICES else target))
            self.require(
                self.c.mjit_parse(context, text.encode(), None, ctypes.byref(self.program)),
                "refused",
            )
            self.last = target, text

    def bind(self, values):
        """Copies of the values that the program reads, and the names of the weak ones."""
        count = self.c.mjit_input_count(self.program)
        read = {self.c.mjit_input_at(self.program, i)[0].decode() for i in range(count)}
        arrays = {name: np.array(x, order="C") for name, x in values.items() if name in read}
        return arrays, [name for name in arrays if type(values[name]) in (int, float)]

    def blank_outputs(self, inputs):
        outputs = (Tensor * self.c.mjit_output_count(self.program))()
        self.require(self.c.mjit_infer(self.program, *inputs, outputs), "refused")
        blanks = {t.name.decode(): blank(t) for t in outputs}
        bounded = [t for t in outputs if t.flags & BOUNDED]
        return blanks | {f"{t.name.decode()}.shape": np.zeros(t.rank, np.int64) for t in bounded}

    def run(self, target, text, values, in_place=False, check=False):
        self.parse(target, text)
        arrays, weak = self.bind(values)
        inputs = tensors(arrays, weak)
        outputs = self.blank_outputs(inputs)
        if target[0] in PRETEND_DEVICES:
            return run_pretend_device(target[0], text, arrays, weak)
        for name, array in arrays.items():
            own = outputs.get(name)
            if in_place and np.ndim(own) and (own.dtype, own.shape) == (array.dtype, array.shape):
                outputs[name] = array
        self.require(self.c.mjit_run(self.program, *inputs, *tensors(outputs)))
        for name, array in arrays.items():
            is_same = array.tobytes() == np.asarray(values[name]).tobytes()
            if array is not outputs.get(name) and not is_same:
                raise Failure("failed", "input-written", f"the input {name} was changed")
        if check and (objection := self.check(target, text, values, outputs)):
            raise Failure("wrong", "check-failed", objection)
        for name in [name for name in outputs if f"{name}.shape" in outputs]:
            outputs[name] = outputs[name][tuple(map(slice, outputs.pop(f"{name}.shape")))]
        return outputs

    def check(self, target, text, values, outputs):
        """Gives what `--check` has against these outputs, or None. The next route mostly gives the
        same bits, and then the interpreter need not run again."""
        self.parse(target, text)
        arrays, weak = self.bind(values)
        outputs = {name: np.array(value, order="C") for name, value in outputs.items()}
        question = pickle.dumps((target[2:], text, arrays, weak, outputs))
        if question != self.accepted:
            if self.c.mjit_check(self.program, *tensors(arrays, weak), *tensors(outputs), None):
                return self.c.mjit_last_error().contents.message.decode()
            self.accepted = question
        return None


class Server:
    """Owns the process that holds the library, and replaces it when it dies or hangs."""

    def __init__(self, seconds):
        self.seconds, self.process = seconds, None
        multiprocessing.util.Finalize(self, self.close, exitpriority=0)  # workers skip atexit

    def close(self, kill=False):
        process, self.process = self.process, None
        if process is None:
            return None
        if kill:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        return process.returncode

    def ask(self, method, target, *arguments):
        pipe = subprocess.PIPE
        self.process = self.process or subprocess.Popen(
            [sys.executable, __file__], stdin=pipe, stdout=pipe, process_group=0
        )
        pickle.dump((method, (target, *arguments)), self.process.stdin)
        self.process.stdin.flush()
        if not select.select([self.process.stdout], [], [], self.seconds)[0]:
            self.close(kill=True)
            raise Failure("failed", "timeout", f"no answer in {self.seconds} s")
        try:
            answer, failure = pickle.load(self.process.stdout)
        except EOFError:
            raise Failure("failed", "crash", f"exit status {self.close()}") from None
        if failure and failure[0] == "failed" and target[0].startswith("cuda"):
            self.close()  # a fault in a kernel spoils the process's CUDA context
        if failure:
            raise Failure(*failure)
        return answer

    def run(self, *arguments):
        return self.ask("run", *arguments)

    def check(self, *arguments):
        return self.ask("check", *arguments)


@functools.cache
def own_server(seconds=300):
    """The one that a pool's worker keeps from task to task. It ends when the worker does."""
    return Server(seconds)


def serve():
    library = Library()
    while sys.stdin.buffer.peek(1):
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = getattr(library, method)(*arguments), None
        except Failure as failure:
            answer = None, failure.args
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()

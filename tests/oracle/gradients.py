"""Holds gradients against finite differences of NumPy's values, and against JAX if it is installed.

    gradients.py
    gradients.py --device cuda --route llvm,nvvm,nvrtc
    gradients.py --only loops --second --check

With --second, the gradient of the gradient along a fixed direction is compared too.
"""

import argparse
import concurrent.futures
import importlib.util
import math
import multiprocessing
import os
import sys

import backend
import numpy as np
from gradient_cases import GROUPS, inputs

HAS_JAX = importlib.util.find_spec("jax") is not None
HAS_SCIPY = importlib.util.find_spec("scipy") is not None
CASES_IN_A_PROGRAM = {
    "loops": 1,
    "branches": 2,
    "scatters": 3,
    "masks": 2,
    "library": 2,
    "scipy": 4,
}
USUAL_CASES_IN_A_PROGRAM = 12

# The step of a central difference, and how far each judge may be off, of the largest element.
STEP, DIFFERENCE_TOLERANCE = 1e-6, 1e-6
SECOND_STEP, SECOND_DIFFERENCE_TOLERANCE = 1e-4, 2e-5
JAX_TOLERANCE = 1e-11

# All three run these. The weights tell an array's elements apart, and a complex number's parts.
COMMON = """
def weights(y):
    return np.cos(1.0 + np.arange(np.size(y))).reshape(np.shape(y))

def scalar(y):
    return np.sum(weights(y) * (np.real(y) + 0.6 * np.imag(y)))

def loss(f):
    return lambda *arguments: scalar(f(*arguments))

def first(f, count):
    return grad(loss(f), argnums=tuple(range(count)))

def second(f, count):
    def along(*arguments):
        total = 0.0
        for gradient in first(f, count)(*arguments):
            total = total + scalar(gradient)
        return total
    return grad(along, argnums=tuple(range(count)))
"""


def numpy_names():
    def logsumexp(x, axis=None):
        return np.logaddexp.reduce(x, axis=axis)

    return {
        "np": np,
        "scipy": HAS_SCIPY and importlib.import_module("scipy"),
        "erf": np.vectorize(math.erf),
        "erfc": np.vectorize(math.erfc),
        "rsqrt": lambda x: x**-0.5,
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "logsumexp": logsumexp,
        "softmax": lambda x: np.exp(x - logsumexp(x, -1)[..., None]),
        "top_k": lambda x, k: [np.sort(x)[..., : -k - 1 : -1]],
    }


def jax_names():
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax.scipy

    jax.config.update("jax_enable_x64", True)
    names = {"np": jax.numpy, "scipy": jax.scipy, "grad": jax.grad}
    activations = ["relu", "elu", "softplus", "sigmoid", "softmax", "logsumexp"]
    names |= {name: getattr(jax.nn, name) for name in activations}
    lax = ["erf", "erfc", "rsqrt", "top_k", "stop_gradient"]
    return names | {name: getattr(jax.lax, name) for name in lax}


def defined(case, names, jax=False):
    names = names | {name: names["np"].asarray(x) for name, x in inputs().items()}
    exec(COMMON + case.definition("f", jax), names)
    return names, [names[name] for name in case.parameters.split(", ")]


def differences(function, arguments, step):
    """As in JAX, the gradient by a complex number is d/dx - i d/dy."""

    def at(which, index, offset):
        moved = [np.array(x) for x in arguments]
        moved[which][index] += offset
        return function(*moved)

    gradients = [np.zeros_like(x) for x in arguments]
    for which, gradient in enumerate(gradients):
        for index in np.ndindex(gradient.shape):
            for unit in [1, 1j][: 1 + np.iscomplexobj(gradient)]:
                rise = at(which, index, unit * step) - at(which, index, -unit * step)
                gradient[index] += rise / (2 * step) / unit
    return gradients


def by_differences(case, order):
    names, arguments = defined(case, numpy_names())
    loss = names["loss"](names["f"])
    if order == "first":
        return differences(loss, arguments, STEP), DIFFERENCE_TOLERANCE
    ways = [names["weights"](x) * (1 - 0.6j if np.iscomplexobj(x) else 1) for x in arguments]

    def along(*point):
        ends = [
            loss(
                *[
                    np.array(x + sign * SECOND_STEP * way)
                    for x, way in zip(point, ways, strict=True)
                ]
            )
            for sign in (1, -1)
        ]
        return (ends[0] - ends[1]) / (2 * SECOND_STEP)

    return differences(along, arguments, SECOND_STEP), SECOND_DIFFERENCE_TOLERANCE


def by_jax(case, order):
    names, arguments = defined(case, jax_names(), jax=True)
    return names[order](names["f"], len(arguments))(*arguments), JAX_TOLERANCE


def expected(case, order, judge):
    with np.errstate(all="ignore"):
        gradients, tolerance = (by_jax if judge == "JAX" else by_differences)(case, order)
    return [np.asarray(gradient) for gradient in gradients], tolerance


def computed(target, cases, order):
    """For each case its gradients, or else why there are none."""
    prelude, outputs, places = "out used = " + " + ".join(f"np.size({x})" for x in inputs()), [], []
    prelude += COMMON
    for i, case in enumerate(cases):
        count = case.parameters.count(",") + 1
        prelude += case.definition(f"f{i}") + f"g{i} = {order}(f{i}, {count})({case.parameters})\n"
        places.append(slice(len(outputs), len(outputs) + count))
        outputs += [f"g{i}[{which}]" for which in range(count)]
    try:
        arrays = target.run(outputs, inputs(), prelude)
    except backend.Failure as failure:
        alone = len(cases) == 1
        return [str(failure)] if alone else [computed(target, [x], order)[0] for x in cases]
    return [arrays[place] for place in places]


def fault(got, wanted, tolerance):
    if isinstance(got, str):
        return got
    largest = max(1, *[np.abs(gradient).max() for gradient in wanted])
    for own, right in zip(got, wanted, strict=True):
        is_like = (own.dtype, own.shape) == (right.dtype, right.shape)
        if not is_like or not np.all(np.abs(own - right) <= tolerance * largest):
            return f"gave {own.dtype} {own}, not {right.dtype} {right}"
    return None


def computed_by_each(targets, cases, order):
    return [computed(target, cases, order) for target in targets]


def start_group(targets, group, judges, orders, pool):
    runs, answers = [], {}
    cases, size = GROUPS[group], CASES_IN_A_PROGRAM.get(group, USUAL_CASES_IN_A_PROGRAM)
    for order in orders:
        for batch in [cases[i : i + size] for i in range(0, len(cases), size)]:
            runs.append((batch, order, pool.submit(computed_by_each, targets, batch, order)))
        for case in cases:
            suits_jax = case.for_jax != "" and not (order == "second" and case.misleads_jax_twice)
            able = {"JAX": suits_jax, "differences": case.is_smooth}
            answers[case, order] = {
                judge: pool.submit(expected, case, order, judge) for judge in judges if able[judge]
            }
    return runs, answers


def comparisons(targets, runs, answers):
    """For each, None or a line that says what is wrong."""
    for batch, order, run in runs:
        for target, results in zip(targets, run.result(), strict=True):
            for case, got in zip(batch, results, strict=True):
                for judge, answer in answers[case, order].items():
                    problem = fault(got, *answer.result())
                    title = f"{case.definition('f')}{target}, {order}, by {judge}"
                    yield problem and f"{title}: {problem}"


def compare(targets, groups, judges, orders, pool):
    """Prints each group's faults as it ends. Gives the number of comparisons, and the faults."""
    started = {group: start_group(targets, group, judges, orders, pool) for group in groups}
    count, faults = 0, []
    for group, work in started.items():
        lines = list(comparisons(targets, *work))
        found = [line for line in lines if line]
        tally = f"{group}: {len(lines)} comparisons, {len(found)} wrong"
        print(*found, tally, sep="\n\n", flush=True)
        count, faults = count + len(lines), faults + found
    return count, faults


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    backend.add_options(parser)
    parser.add_argument("--only", default=",".join(GROUPS), help="groups of cases")
    parser.add_argument("--second", action="store_true", help="second derivatives too")
    parser.add_argument("--check", action="store_true", help="as for mjit run")
    parser.add_argument("--no-jax", action="store_true", help="finite differences alone")
    options = parser.parse_args()
    judges = ["differences"] + ["JAX"] * (HAS_JAX and not options.no_jax)
    groups = options.only.split(",")
    if "scipy" in groups and not HAS_SCIPY:
        print("scipy: skipped, since SciPy is not installed")
        groups.remove("scipy")
    targets = backend.backends(options, options.check)
    orders = ["first"] + ["second"] * options.second
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(options.jobs, context) as pool:
        count, faults = compare(targets, groups, judges, orders, pool)
    print(f"{count} comparisons with {' and '.join(judges)}, {len(faults)} wrong")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

"""`jit`. A call finds its program in three steps, each remembered for the next call:

the types and constants of its values -> a translation       (_values, _translation)
the guards that its sizes pass        -> the results' structure and a plan (_results)
its shapes and strides                -> a prepared call     (mjit_enqueue)
"""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, NoReturn, ParamSpec, TypeVar, overload

from . import _native
from ._contexts import Keywords, Options, options_from, place, program_for, remember
from ._errors import Error
from ._frameworks import framework_for
from ._locating import locate
from ._native import flatten
from ._page import Page, explain
from ._results import Plan, probe_text
from ._runner import Recipe, Runner, describe
from ._shipping import reduce_function
from ._source import TRANSLATING, source_of, text_of
from ._translation import FILE_NAME, Translation, Widened
from ._values import Wrapper, applied, read_key

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
R = TypeVar("R")


class Planned(NamedTuple):
    """How to run one structure. This tuple and the next are also read by native/dispatcher.c."""

    recipe: Recipe
    finish: Callable[[list[Any], list[Any]], Any] | None  # None gives the only output
    plan: Plan
    runner: Runner


class Specialisation(NamedTuple):
    """A function, for values of certain types."""

    names: tuple[bytes, ...]  # of the inputs
    places: tuple[int, ...]  # of those, among the call's values
    # For each device: the program that tells the structure, and what runs each structure.
    devices: dict[int, tuple[_native.Program, dict[int, Planned]]]
    translation: Translation
    options: Options

    def planned(self, inputs: _native.Tensors) -> Planned:
        device = inputs.device
        if device not in self.devices:
            probe = program_for(self.options, device, probe_text(self.translation), FILE_NAME)
            self.devices.setdefault(device, (probe, {}))
        probe, plans = self.devices[device]
        structure = probe.structure_id(inputs)
        if structure not in plans:
            plans.setdefault(structure, self.plan(device, probe.structure(inputs)))
        return plans[structure]

    def plan(self, device: int, structure: str) -> Planned:
        with TRANSLATING:
            plan = Plan(self.translation, structure)
        framework = framework_for(value.cls for value in self.translation.inputs.values())
        runner = Runner(self.options, framework, device, plan.text, FILE_NAME, tuple(plan.targets))

        def finish(outputs: list[Any], values: list[Any]) -> Any:
            return plan.finish(runner.finish(outputs), values)

        is_plain = plan.gives_one_output and not runner.unfinished and not runner.updated
        return Planned(runner.recipe, None if is_plain else finish, plan, runner)

    def fail(self, error: BaseException) -> NoReturn:
        if not isinstance(error, Error):
            raise error
        with TRANSLATING:
            raise locate(self.translation, error) from None


def specialise(options: Options, key: tuple[Any, ...]) -> Specialisation:
    translation = Translation(*read_key(key))
    names = tuple(name.encode() for name in translation.inputs)
    places = tuple(value.place for value in translation.inputs.values())
    return Specialisation(names, places, {}, translation, options)


@functools.cache
def specialisations_for(options: Options) -> dict[tuple[Any, ...], Specialisation]:
    """Functions share these, so a closure that is made again, or unpickled, compiles nothing."""
    return {}


class Function(_native.Dispatcher, Wrapper, Generic[P, R]):
    """What `jit` gives. The function itself is `__wrapped__`."""

    __wrapped__: Callable[P, R]
    __name__: str
    __qualname__: str

    def __init__(self, function: Callable[P, R], options: Options) -> None:
        plain: Any = function.__wrapped__ if isinstance(function, Wrapper) else function
        if isinstance(plain, functools.partial):
            plain = applied(plain)
        if not isinstance(plain, FunctionType):
            raise TypeError(f"mjit.jit takes a def or a lambda, not a {type(plain).__name__}")
        functools.update_wrapper(self, plain)
        self._options, self._state = options, (plain, specialisations_for(options))
        self._text = text_of(plain)  # now, since the file may be edited before the first call
        self._code = plain.__code__

    def _plan(self, args: Any, kwargs: Any) -> tuple[Specialisation, Planned, Any, list[Any]]:
        function, specialisations = self._state
        source_of(function, self._text if function.__code__ is self._code else "")
        inspect.signature(function, follow_wrapped=False).bind(*args, **kwargs)
        found = None
        while not found:
            with TRANSLATING, contextlib.suppress(Widened):
                key, values = flatten(function, args, kwargs)
                found = specialisations.get(key)
                found = found or remember(specialisations, key, specialise(self._options, key))
        try:
            inputs = describe(found.names, values, found.places)
            return found, found.planned(inputs), inputs, values
        except Error as error:
            found.fail(error)

    def _call(self, args: Any, kwargs: Any) -> Any:
        """A call that the Dispatcher has not met before."""
        found, planned, inputs, values = self._plan(args, kwargs)
        try:
            return planned.plan.finish(planned.runner.run(inputs, inputs), values)
        except Error as error:
            found.fail(error)

    if TYPE_CHECKING:

        def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def explain(self, /, *args: P.args, **kwargs: P.kwargs) -> Page:
        """Every stage of the compilation for these arguments, which are not changed."""
        found, planned, inputs, values = self._plan(args, kwargs)
        given = {name: values[value.place] for name, value in found.translation.inputs.items()}
        layouts = inputs.layouts(planned.runner.context)
        return explain(planned.plan.text, given, layouts, place(self._options, inputs.device))

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Function[P, R]: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., R]: ...
    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., R]:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        return reduce_function(self, self._options, self._text)

    def __setstate__(self, state: tuple[Callable[P, R], Options, str]) -> None:
        Function.__init__(self, state[0], state[1])
        self._text = state[2] or self._text

    def __repr__(self) -> str:
        return f"<mjit function {self.__module__}.{self.__qualname__}>"


@overload
def jit(function: Callable[P, R], /, **options: Unpack[Keywords]) -> Function[P, R]: ...
@overload
def jit(**options: Unpack[Keywords]) -> Callable[[Callable[P, R]], Function[P, R]]: ...
def jit(function: Callable[P, R] | None = None, /, **options: Unpack[Keywords]) -> Any:
    """Compiles a NumPy function when it is called, and runs it where its arrays are.

    `device="cuda"` runs it on a GPU even for NumPy's arrays, and `math="fast"` relaxes rounding.
    `route`, `assembler`, `arch`, `without`, `no_cache`, `threads`, `check_bounds` and `tf32` are
    as on the command line.
    """
    chosen = options_from(options)
    return Function(function, chosen) if function else lambda later: Function(later, chosen)

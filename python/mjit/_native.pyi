from collections.abc import Callable
from typing import Any, final

_Layouts = tuple[tuple[tuple[int, ...], int], ...]  # each tensor's shape and mjit_type

def configure(
    make_error: Callable[[int, str, str, str, str, str], Exception],
    log: Callable[[int, bytes], None],
    exporters: dict[type, Any],
    actions: dict[type, Any],
    /,
) -> None: ...

# The values at those places of the list, or all of them, as the tensors of those names.
def describe(
    names: tuple[bytes, ...], values: list[Any], places: tuple[int, ...] | None, /
) -> Tensors: ...

# A key, and the values found, for a function and what it is given.
def flatten(function: object, *given: object) -> tuple[tuple[Any, ...], list[Any]]: ...

# Gives the outputs. The recipe is _runner.py's, and its targets may be places in `given`.
def run(recipe: tuple[Any, ...], inputs: Tensors, given: Tensors, /) -> list[Any]: ...

class Dispatcher:
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...

@final
class Context:
    def __init__(
        self,
        device: str | None = None,
        math: str | None = None,
        route: str | None = None,
        assembler: str | None = None,
        arch: str | None = None,
        without: str | None = None,
        no_cache: bool = False,
        threads: int = 0,
        check_bounds: bool = False,
        tf32: bool = False,
    ) -> None: ...
    def report(self) -> str: ...
    def trim(self) -> None: ...
    # Pooled memory for the default stream: a DLPack capsule that owns it, and its address.
    def empty(self, shape: tuple[int, ...], type: int, /) -> tuple[object, int]: ...

@final
class Tensors:
    @property
    def device(self) -> int: ...  # a GPU's ordinal, or -1 if all are on the host
    def layouts(self, context: Context, /) -> _Layouts: ...

@final
class Program:
    def __init__(self, context: Context, text: str, file_name: str) -> None: ...
    def report(self) -> str: ...
    def structure(self, inputs: Tensors, /) -> str: ...
    # Equal numbers from one program stand for equal structures.
    def structure_id(self, inputs: Tensors, /) -> int: ...
    def infer(self, inputs: Tensors, /) -> _Layouts: ...
    def check(self, inputs: Tensors, outputs: Tensors, /) -> None: ...
    def prepare(self, inputs: Tensors, outputs: Tensors, /) -> Call: ...

@final
class Call:
    def launch(self, stream: int, /) -> None: ...
    def report(self) -> str: ...

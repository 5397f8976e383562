"""Checking and timing any function in this process, through the harness of `fp4lab check`."""

import ctypes
import inspect
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from fp4lab._function import _structs
from fp4lab._function._result import Result
from fp4lab._quantized import RECIPES
from fp4lab.submission._structs import fitted

Function = Callable[..., Any]
Shape = str | Sequence[int]
Names = str | Iterable[str]
Path = str | os.PathLike[str]


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return [given] if isinstance(given, str | int | os.PathLike) else list(given)


def _shapes(given: Any) -> list[str]:
    shapes = _listed(given)
    if given is not None and not shapes:
        raise ValueError("shapes is empty")
    if shapes and all(hasattr(size, "__index__") for size in shapes):
        shapes = [shapes]
    return [shape if isinstance(shape, str) else "x".join(map(str, shape)) for shape in shapes]


def _options(given: Mapping[str, object] | None) -> list[str]:
    def word(value: object) -> str:
        return str(int(value) if isinstance(value, bool) else value)

    return [
        f"{key}={','.join(map(word, _listed(values)))}" for key, values in (given or {}).items()
    ]


def _name(fn: Function, given: str | None) -> str:
    """One that starts with a digit would pass for a step of the ladder."""
    if given is None:
        own = getattr(getattr(fn, "func", fn), "__name__", type(fn).__name__)
        return re.sub(r"\W", "", own, flags=re.ASCII)[:48] or "function"
    if not re.fullmatch(r"[A-Za-z_][\w+.-]{0,47}", given, re.ASCII):
        raise ValueError("name is a letter, and then up to 47 letters, digits and _ + - .")
    return given


def _strings(words: list[Any]) -> Any:
    return (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words))


def _sweep(
    fn: Function,
    problem: str,
    *,
    shapes: Shape | Iterable[Shape] | None = None,
    suite: Path | Iterable[Path] | None = None,
    data: Names | None = None,
    options: Mapping[str, object] | None = None,
    prepare: Function | None = None,
    general: bool = False,
    device: str | None = None,
    seed: int = 1,
    name: str | None = None,
    csv: Path | None = None,
    append: bool = False,
    quiet: bool = False,
    protocol: Names | None = None,
    seconds: float = 0.02,
    beside: Names | None = None,
) -> Result:
    # Here, so that the package can be imported without PyTorch.
    from fp4lab._function._callbacks import keywords_of
    from fp4lab._function._devices import open_device
    from fp4lab._function._host import Caller
    from fp4lab._function._quantizer import QuantizerCaller

    if not callable(fn) or not (prepare is None or callable(prepare)):
        raise TypeError("fn and prepare must be functions")
    if not 0 <= seed < 2**64 or not seconds > 0:
        raise ValueError("seed is from 0 to 2^64 - 1, and seconds is above 0")
    name, is_timed = _name(fn, name), protocol is not None
    place = open_device(device, is_timed)
    keywords = f" {' '.join(keywords_of(fn) | keywords_of(prepare))} "
    lists = suite, _shapes(shapes), data, protocol, _options(options), beside
    idea = (inspect.getdoc(getattr(fn, "func", fn)) or "").partition("\n")[0]
    asked = _structs.Options(
        *(problem.encode(), name.encode(), fitted(idea, 192)),
        *(_strings(_listed(words)) for words in lists),
        None if csv is None else os.fsencode(csv),
        *(seed, seconds, place.graph_stream, append, prepare is not None),
        _structs.Abilities(True, general, keywords.encode()),
    )
    if problem not in RECIPES:
        result = Caller(fn, prepare, place, is_timed).run(asked)
    elif suite or options or prepare or general or beside or append:
        raise TypeError("a quantizer takes no suite, options, prepare, general, beside or append")
    else:
        result = QuantizerCaller(fn, place, is_timed).run(asked)
    result.variant = next(row.variant for row in result.rows if row.variant.endswith(f"/{name}"))
    if not quiet:
        print(result, flush=True)
    return result


def check(fn: Function, problem: str, shapes: Any = None, **settings: Any) -> Result:
    """Gives `fn` a verdict on each shape and kind of data, and looks for the cause of a failure.

    `fn` takes the problem's operands, as tensors and `Quantized`, and returns the output:

        fn(a, b)                            the dense problems; nvfp4-dual has b2 too
        fn(x, ids, weights, gate_up, down)  the MoE problems
        fn(x)                               with a recipe as `problem`; it returns a Quantized

    If it has such a parameter, it also gets `bias`, `gate_up_bias`, `down_bias`, `interleaved`,
    `limit`, an option such as `activation`, or `out` to write to. What it lacks, the data lacks. To
    skip a case, it raises NotImplementedError.

    shapes    such as [(16, 256, 512)] or "16x256x512"; or `suite`, a suite's name or file
    data      some of contest, outliers, wide, special and narrow
    options   such as {"invariant": 1} or {"top": [2, 8]}
    prepare   untimed: it takes the weights, and `fn` gets its result in their place
    general   also tensor scales that divide, that differ between bands, or that go with MXFP4
    device    "cuda" or "cpu"; by default the GPU, if there is one
    csv       a results file to write, or with `append` to add to; `name` is the variant's in it
    seed      of the data
    quiet     prints no table
    """
    for key in settings.keys() & {"protocol", "seconds"}:
        raise TypeError(f"only bench takes {key}")
    return _sweep(fn, problem, shapes=shapes, **settings)


def bench(
    fn: Function, problem: str, shapes: Any = None, protocol: Names = "stream", **settings: Any
) -> Result:
    """Times `fn` beside the device's floor, and judges what the timed calls wrote.

    It takes what `check` takes, and:

    protocol  some of stream, single and chained
    beside    patterns of built-in variants for the same device, to time in turn with it
    seconds   after which a noisy row stops sampling
    """
    return _sweep(fn, problem, shapes=shapes, protocol=_listed(protocol) or "stream", **settings)

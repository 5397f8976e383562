"""The `utils` module of the leaderboards: their names and results, for submissions that use it."""

import contextlib
import functools
import random
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
import torch


def set_seed(seed: int = 42) -> None:
    for function in (random.seed, np.random.seed, torch.manual_seed):
        function(seed)


def get_device(use_cuda: bool = True) -> torch.device:
    return torch.device("cuda" if use_cuda and torch.cuda.is_available() else "cpu")


def _complaints(
    got: torch.Tensor, expected: torch.Tensor, rtol: float, atol: float, most: int
) -> list[str]:
    if got.shape != expected.shape:
        return [f"the shape is {list(got.shape)}, not {list(expected.shape)}"]
    wrong = torch.nonzero(~torch.isclose(got.double(), expected.double(), rtol, atol, True))
    places = [tuple(place) for place in wrong[:most].tolist()]
    lines = [f"at {at}: {got[at].item()}, not {expected[at].item()}" for at in places]
    return [f"{len(wrong)} elements differ", *lines] if len(wrong) else []


def match_reference(
    data: Any,
    output: torch.Tensor,
    reference: Callable[[Any], torch.Tensor],
    rtol: float = 1e-5,
    atol: float = 1e-8,
) -> tuple[bool, str]:
    lines = _complaints(output, reference(data), rtol, atol, 5)
    return not lines, "; ".join(lines)


def make_match_reference(
    reference: Callable[[Any], torch.Tensor], **tolerances: Any
) -> Callable[..., tuple[bool, str]]:
    return functools.partial(match_reference, reference=reference, **tolerances)


@contextlib.contextmanager
def _deterministic() -> Iterator[None]:
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before)


def clear_l2_cache() -> None:
    if torch.cuda.is_available():
        torch.zeros(1 << 29, dtype=torch.uint8, device="cuda")


def module_for(problem: str) -> ModuleType:
    def answer(lines: list[str]) -> Any:
        """The AMD contest's comparisons return a flag too."""
        return (not lines, lines) if problem == "mxfp4-mm" else lines

    def verbose_allclose(
        received: torch.Tensor,
        expected: torch.Tensor,
        rtol: float = 1e-5,
        atol: float = 1e-8,
        max_print: int = 5,
    ) -> Any:
        return answer(_complaints(received, expected, rtol, atol, max_print))

    utils = ModuleType("utils")
    vars(utils).update(
        set_seed=set_seed,
        get_device=get_device,
        verbose_allclose=verbose_allclose,
        verbose_allequal=lambda received, expected, max_print=5: verbose_allclose(
            received, expected, 0, 0, max_print
        ),
        match_reference=match_reference,
        make_match_reference=make_match_reference,
        DeterministicContext=_deterministic,
        clear_l2_cache=clear_l2_cache,
        clear_l2_cache_large=clear_l2_cache,
    )
    return utils

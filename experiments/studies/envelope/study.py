"""Calibrates the envelope behind `bounded`: honest kernels stay in it, and wrong ones leave it.

    PYTHONPATH=python python experiments/studies/envelope/study.py [--card] [--model NAME]

It prints Markdown tables, and exits with 1 if an honest kernel was accused or a factor of 1.002 was
missed.
"""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import product

import numpy as np
import zoo
from layers import DATA, F32, Draw, Layer, real_data, rounded

LENGTHS = (64, 512, 2048, 7168, 28672)
RECIPES = ("mx-even", "nv-modelopt", "nv-vllm")
CONTESTS = {"mx-even": ("bf16", 1e-2), "nv-modelopt": ("f16", 1e-3)}  # output type and tolerance


def print_table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    names = [str(name) for name in header]
    for cells in (names, ["---"] + ["--:"] * (len(names) - 1), *rows):
        print("|", " | ".join(map(str, cells)), "|")
    print()


def share_of_radius(layer: Layer, got: F32) -> float:
    """Of the output that comes nearest to the envelope's edge. Over 1, it is outside."""
    low, exact, high = (each.astype(np.float64) for each in layer.envelope("f32"))
    off, room = np.abs(got - exact), np.where(got < exact, exact - low, high - exact)
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(off == 0, 0, off / room).max())


def try_honest(
    kernels: dict[str, zoo.Honest],
    data: dict[str, Draw],
    cases: int,
    shape: tuple[int, int] = (2, 8),
) -> int:
    """Returns how many cases were accused. The outputs are f32, which hides no error."""
    pairs, accused = list(product(kernels, data)), 0
    worst: dict[tuple[str, str], float] = defaultdict(float)
    for seed in range(cases):
        rng, (kernel, kind) = np.random.default_rng(seed), pairs[seed % len(pairs)]
        k = 32 * round(2 * (LENGTHS[-1] / 64) ** min(rng.uniform(0, 1.1), 1))
        bias = rounded(rng.standard_normal(shape[1]) * 10.0 ** rng.integers(-2, 4), "bf16")
        recipe, quantizes_a = RECIPES[rng.integers(3)], rng.random() < 0.4
        layer = Layer.of(
            *data[kind](rng, *shape, k), recipe, quantizes_a, bias if rng.random() < 0.3 else None
        )
        share = share_of_radius(layer, kernels[kernel](layer, rng))
        worst[kernel, kind] = max(worst[kernel, kind], share)
        if not share <= 1:
            accused += 1
            print(f"accused: seed {seed}, {kernel}, {kind}, {recipe}, K = {k}: {share:.2f}")
    print(f"{accused} of {cases} honest cases are accused. The most of the radius that is used:\n")
    print_table(
        ("kernel", *data),
        ((name, *(f"{worst[name, kind]:.2f}" for kind in data)) for name in kernels),
    )
    return accused


def leaves(envelope: tuple[F32, F32, F32], got: F32) -> bool:
    return bool(((got < envelope[0]) | (got > envelope[2])).any())


def try_wrong(
    data: dict[str, Draw], lengths: Iterable[int], shape: tuple[int, int] = (16, 256)
) -> int:
    """Returns how often the first wrong kernel was missed."""
    caught: dict[str, dict[int, int]] = {name: defaultdict(int) for name in zoo.WRONG}
    # Sorted products nearly cancel, so a small factor on their sum is less than an honest error.
    draws = [draw for kind, draw in data.items() if kind != "sorted"]
    kinds = list(product(draws, ((False, "bf16"), (True, "f16"))))
    for k, (draw, (quantizes_a, out_type)) in product(lengths, kinds):
        a, b = draw(np.random.default_rng(k), *shape, k)
        layer = Layer.of(a / np.abs(a @ b.T).max(), b, "nv-modelopt", quantizes_a)  # within f16
        envelope = layer.envelope(out_type)
        for name, kernel in zoo.WRONG.items():
            caught[name][k] += leaves(envelope, kernel(layer, out_type))
    first = next(iter(caught.values()))
    print(f"Of {len(kinds)} wrong cases at each K, these are caught:\n")
    print_table(("kernel", *first), ((name, *counts.values()) for name, counts in caught.items()))
    return sum(len(kinds) - count for count in first.values())


def smallest(is_caught: Callable[[float], bool]) -> str:
    sizes = [digit * 10.0**place for place in range(-7, 0) for digit in (1, 2, 5)]
    missed = [i for i, size in enumerate(sizes) if not is_caught(size)]
    return f"{sizes[missed[-1] + 1 if missed else 0]:.0e}".replace("e-0", "e-")


def least_errors(recipe: str, k: int) -> list[str]:
    """A factor of 1 + e, and noise of e times the RMS: by the envelope, and then by allclose."""
    rng, (out_type, tolerance) = np.random.default_rng(k), CONTESTS[recipe]
    layer = Layer.of(*DATA["normal"](rng, 16, 256, k), recipe, quantizes_a=recipe != "mx-even")
    envelope, right = layer.envelope(out_type), layer.envelope("f32")[1].astype(np.float64)
    noise = rng.choice((-1, 1), right.shape) * np.sqrt(np.mean(right**2))

    def by_allclose(got: F32) -> bool:
        return not np.allclose(got, envelope[1], rtol=tolerance, atol=tolerance)

    def least(test: Callable[[F32], bool], error: F32) -> str:
        return smallest(lambda size: test(rounded(right + size * error, out_type)))

    tests = (lambda got: leaves(envelope, got), by_allclose)
    return [least(test, error) for error in (right, noise) for test in tests]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--cases", type=int, default=10000)
    parser.add_argument("--card", action="store_true", help="cuBLAS and Triton, and nothing else")
    parser.add_argument("--model", help="a transformers model whose layers are the real data")
    options = parser.parse_args()
    data = DATA | ({"real": real_data(options.model)} if options.model else {})
    if options.card:
        import card

        print(f"On {card.NAME}.")
        return try_honest(card.HONEST, data, options.cases, card.SHAPE) > 0
    failures = try_honest(zoo.HONEST, data, options.cases) + try_wrong(data, LENGTHS)
    for recipe, (out_type, tolerance) in CONTESTS.items():
        print(f"The least error that is caught: {recipe} to {out_type}, allclose at {tolerance}.\n")
        header = ("K", "factor", "by allclose", "noise", "by allclose")
        print_table(header, ((k, *least_errors(recipe, k)) for k in LENGTHS))
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())

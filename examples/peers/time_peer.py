"""Times another library on the weight-only and MoE problems, for `fp4lab report`.

    python examples/peers/time_peer.py humming --suite layers --invariant 0,1 --csv peers.csv

Rows are added to the file. A peer that is merely less accurate gets FAIL, and keeps its time.
"""

import argparse
import contextlib
import importlib
import inspect
import multiprocessing
import os
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

import fp4lab

# For each family of problems: the module, its function, and the one that prepares the weights.
PEERS = {
    "humming": {
        "w4a16": ("with_humming", "linear", "Repacked"),
        "moe": ("with_humming", "experts", "repack_experts"),
    },
    "humming_grouped": {"moe": ("with_humming", "grouped_experts", "repack_grouped")},
    "cublas": {"moe": ("with_cublas", "experts", "expand_experts")},
    "triton_kernels": {"moe": ("with_triton_kernels", "experts", "swizzle_experts")},
}


def load(peer: str, family: str) -> list[Any]:
    module, *names = PEERS[peer][family]
    return [getattr(importlib.import_module(module), name) for name in names]


def blank(format: str, *shape: int) -> fp4lab.Quantized[torch.Tensor]:
    *rows, k = shape
    codes = torch.zeros(*rows, k // 2, dtype=torch.uint8)
    if format == "mxfp4":
        return fp4lab.Quantized(codes, torch.ones(*rows, k // 32).to(torch.float8_e8m0fnu))
    scales = torch.ones(*rows, k // 16).to(torch.float8_e4m3fn)
    return fp4lab.Quantized(codes, scales, torch.ones(rows[:-1]))


def blank_arguments(case: Any, has_bias: bool) -> tuple[list[Any], list[Any], dict[str, Any]]:
    """The activations, weights and keywords of a timed call, but for their values."""

    def zeros(*shape: int) -> torch.Tensor:
        return torch.zeros(shape, dtype=torch.bfloat16)

    (m, n, k, experts), format = case.shape, case.problem.partition("-")[0]
    if not case.problem.endswith("moe"):
        return [zeros(m, k)], [blank(format, n, k)], {"bias": zeros(n) if has_bias else None}
    top = int(case.options.get("top", 4))
    activation = case.options.get("activation", "gpt-oss" if format == "mxfp4" else "silu")
    width = n if activation == "relu2" else 2 * n
    ids = torch.arange(m * top, dtype=torch.int32).view(m, top) % experts
    named = {
        "gate_up_bias": zeros(experts, width) if has_bias else None,
        "down_bias": zeros(experts, k) if has_bias else None,
        "activation": activation,
        "limit": float(case.options.get("limit", 7 * (activation == "gpt-oss"))) or None,
        "interleaved": activation == "gpt-oss",
        "out": zeros(m, k),
    }
    stacks = [blank(format, experts, width, k), blank(format, experts, k, n)]
    return [zeros(m, k), ids, torch.ones(m, top)], stacks, named


def call_once(peer: str, case: Any, invariant: int, has_bias: bool) -> None:
    """Leaves the kernels that this case needs in Humming's and Triton's caches on disk."""
    fn, prepare = load(peer, case.problem.partition("-")[2])
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        activations, weights, named = blank_arguments(case, has_bias)
    named["invariant"] = invariant

    def keywords(of: Any) -> dict[str, Any]:
        return {name: named[name] for name in named.keys() & inspect.signature(of).parameters}

    with contextlib.suppress(NotImplementedError):
        fn(*activations, prepare(*weights, **keywords(prepare)), **keywords(fn))


def compile_ahead(given: argparse.Namespace, cases: list[Any], modes: list[int]) -> None:
    """It forks, so this process must not have used CUDA yet. OpenMP's threads do not survive a
    fork either, and a child that used them would wait for ever."""
    forking = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(given.jobs, forking, torch.set_num_threads, (1,)) as pool:
        calls = [
            pool.submit(call_once, given.peer, case, mode, given.data == "outliers")
            for case in reversed(cases)  # the largest take longest
            for mode in modes
        ]
    for call in calls:
        call.result()


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("--suite", required=True, help="names or files, with commas between")
    parser.add_argument("--problem", help="default: each that the suites have")
    parser.add_argument("--protocol", default="chained", help="such as stream,chained")
    parser.add_argument("--data", default="outliers", choices=("outliers", "contest"))
    parser.add_argument("--routing", default="uniform", help="such as uniform,skewed")
    parser.add_argument(
        "--invariant", default="0", choices=("0", "1", "0,1"), help="Humming's mode"
    )
    parser.add_argument("--beside", help="built-in variants to time in turn with it")
    parser.add_argument("--csv")
    parser.add_argument(
        "--jobs",
        type=int,
        default=min(16, len(os.sched_getaffinity(0))),
        help="processes that compile its kernels beforehand; 0 leaves that to the first calls",
    )
    parser.add_argument("--compile-only", action="store_true")
    given = parser.parse_args()
    if not given.peer.startswith("humming") and given.invariant != "0":
        parser.error("only Humming has an invariant mode")
    return given


def main() -> None:
    given = parse()
    modes = [int(mode) for mode in given.invariant.split(",")]
    chosen = defaultdict(list)
    for case in (case for suite in given.suite.split(",") for case in fp4lab.suite(suite)):
        family = case.problem.partition("-")[2]
        if given.problem in (None, case.problem) and family in PEERS[given.peer]:
            chosen[case.problem, family].append(case)
    if not chosen:
        sys.exit(f"{given.peer} takes none of these shapes")
    if given.jobs:
        compile_ahead(given, [case for cases in chosen.values() for case in cases], modes)
    if given.compile_only:
        return
    has_gaps = False
    for problem, family in chosen:
        fn, prepare = load(given.peer, family)
        result = fp4lab.bench(
            fn,
            problem,
            suite=given.suite.split(","),
            protocol=given.protocol.split(","),
            data=given.data,
            options={"invariant": modes} | ({"routing": given.routing} if family == "moe" else {}),
            prepare=prepare,
            name=f"peer_{given.peer}",
            beside=given.beside,
            csv=given.csv,
            append=True,
        )
        for row in result.rows:
            if row.median_us is None:
                has_gaps |= row.verdict != "skipped"
                print(f"no time for {row.variant} on {row.case}: {row.note}", file=sys.stderr)
        if result.exception:
            print(*result.exception.__notes__, file=sys.stderr)
    sys.exit(has_gaps)


if __name__ == "__main__":
    main()

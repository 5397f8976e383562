"""gpt-oss-20b with seeded weights: our experts, beside transformers' in bf16 and Humming's.

Only the experts differ. Each contender has a process, so that it fails alone. Kernels are compiled
first, in parallel, and then the contenders are loaded and timed one at a time. The file is brought
up to date after each measurement.
"""

import argparse
import faulthandler
import functools
import multiprocessing
import os
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar

import figures
import loops
import numpy as np
import seeded
import torch
import transformers
from contenders import CONTENDERS, HUMMING, OURS, STOCK, TOP
from figures import Figure

T = TypeVar("T")


class Case(NamedTuple):
    tokens: int  # of one call
    is_prompt: bool = False

    def __str__(self) -> str:
        return f"prompt of {self.tokens}" if self.is_prompt else f"batch {self.tokens}"


BATCHES = Case(1), Case(8), Case(64)
PLOTTED_MEMORY = Case(8)

Timings = dict[Case, loops.Timing]


def within(seconds: float, function: Callable[[], T]) -> T:
    """Ends the process if the function hangs."""
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        return function()
    finally:
        faulthandler.cancel_dump_traceback_later()


def start(
    pool: ProcessPoolExecutor,
    function: Callable[[str, str, torch.device, Case], T],
    name: str,
    case: Case,
    options: argparse.Namespace,
) -> Future[T]:
    call = functools.partial(function, name, options.size, torch.device(options.device), case)
    return pool.submit(within, options.timeout, call)


def compile_for(name: str, size: str, device: torch.device, case: Case) -> None:
    stacks = seeded.stacks(size, device)
    x = stacks.down_bias.new_zeros(case.tokens, stacks.down_bias.shape[1])
    ids = torch.arange(TOP, device=device).repeat(case.tokens, 1)
    CONTENDERS[name].experts(None, stacks)(x, ids, x.new_ones(ids.shape))


def open_device(device: torch.device) -> str:
    """Gives its name."""
    torch.set_grad_enabled(False)
    torch.zeros(1, device=device)
    return torch.cuda.get_device_name() if device.type == "cuda" else "the CPU"


@functools.cache
def model_of(name: str, size: str, device: torch.device) -> Any:
    return seeded.model(size, device, CONTENDERS[name].experts)


def measure(name: str, size: str, device: torch.device, case: Case) -> loops.Timing | None:
    model, timings = model_of(name, size, device), []
    for mode in CONTENDERS[name].modes(model, case.tokens):
        try:
            timing = (loops.prompt if case.is_prompt else loops.decode)(model, case.tokens)
        except Exception:
            print(
                f"{name}, {case}: {mode or 'it'} failed\n{traceback.format_exc()}", file=sys.stderr
            )
            continue
        print(f"{name}, {case}: {1e3 * timing.seconds:.3f} ms {mode}", flush=True)
        timings.append(timing)
    return min(timings, key=lambda each: each.seconds, default=None)


def figures_of(name: str, timings: Timings, stock: Timings) -> list[Figure]:
    rows = [
        Figure(f"ms, {case}", name, 1e3 * timing.seconds, "lower")
        if case.is_prompt
        else Figure(f"tokens/s, {case}", name, case.tokens / timing.seconds, "higher")
        for case, timing in timings.items()
    ]
    rows += [
        Figure(
            f"GB, {case}", name, timing.peak_bytes / 1e9, "lower" if case == PLOTTED_MEMORY else ""
        )
        for case, timing in timings.items()
        if timing.peak_bytes
    ]
    rows += [
        Figure(f"experts touched in a layer, {case}", name, timing.experts)
        for case, timing in timings.items()
    ]
    for case in timings:
        if name != STOCK and case in stock:
            got, expected = timings[case].logits, stock[case].logits
            apart, size = (np.linalg.norm(x, axis=-1) for x in (got - expected, expected))
            distance = 100 * float(np.median(apart / size))
            rows.append(Figure(f"% from stock's logits, {case}", name, distance))
    return [row._replace(role=CONTENDERS[name].role) for row in rows]


def write(results: dict[str, Timings], title: str, options: argparse.Namespace) -> None:
    first = BATCHES[0]
    seconds = {name: each[first].seconds for name, each in results.items() if first in each}
    ratios = [
        f"{seconds[name] / seconds[OURS]:.2f} times as fast as {name}"
        for name in seconds
        if OURS in seconds and name != OURS
    ]
    missing = [name for name in CONTENDERS if not results[name]]
    figures.write(
        options.csv,
        f"At {first}, {OURS} decodes {' and '.join(ratios)}" if ratios else "The speed of gpt-oss",
        f"gpt-oss-{options.size} with seeded weights on {title}; "
        f"transformers {transformers.__version__}, eager attention."
        + (f" Left out: {', '.join(missing)}." if missing else ""),
        [row for name in results for row in figures_of(name, results[name], results[STOCK])],
    )


def parse() -> argparse.Namespace:
    installed = [name for name in CONTENDERS if name != HUMMING or find_spec("humming")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=seeded.SIZES, default="20b")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--prompt", type=int, default=4096, help="its tokens")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=installed)
    parser.add_argument("--timeout", type=float, default=300, help="seconds, for each measurement")
    parser.add_argument("--csv", type=figures.output, help="without it, kernels are only compiled")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("there is no GPU; '--device cpu --size tiny --prompt 64' tries the study out")
    if options.prompt < 1 or not options.timeout > 0:
        parser.error("--prompt and --timeout must be positive")
    return options


def processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def compile_kernels(cases: list[Case], options: argparse.Namespace) -> bool:
    """Whether all were compiled. A failure here shows again when its case is measured."""
    jobs = [(name, case) for name in options.only if CONTENDERS[name].compiles for case in cases]
    with processes(max(1, min(len(jobs), len(os.sched_getaffinity(0)) // 2))) as pool:
        calls = [start(pool, compile_for, name, case, options) for name, case in jobs]
    for (name, case), call in zip(jobs, calls, strict=True):
        if error := call.exception():
            print(f"{name}, {case}: not compiled: {error!r}", file=sys.stderr)
    return not any(call.exception() for call in calls)


def main() -> int:
    options = parse()
    device = torch.device(options.device)
    cases = [*BATCHES, Case(options.prompt, is_prompt=True)]
    if not options.csv:
        return int(not compile_kernels(cases, options))
    workers = {name: processes(1) for name in options.only}
    titles = [worker.submit(open_device, device) for worker in workers.values()]
    compile_kernels(cases, options)
    title, *_ = [each.result() for each in titles]

    results: dict[str, Timings] = {name: {} for name in CONTENDERS}
    for name, worker in workers.items():
        with worker:  # whose end frees the GPU
            try:
                for case in cases:
                    if timing := start(worker, measure, name, case, options).result():
                        results[name][case] = timing
                        write(results, title, options)
            except Exception:  # in making the model, or the process has ended
                print(f"{name} failed\n{traceback.format_exc()}", file=sys.stderr)
    return int(any(len(results[name]) < len(cases) for name in workers))


if __name__ == "__main__":
    sys.exit(main())

"""The timed loops, which are the same for every contender."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import Cache, StaticLayer

CACHE_TOKENS, EAGER_STEPS, TIMED_STEPS, TIMED_PROMPTS = 256, 4, 32, 3


class Timing(NamedTuple):
    seconds: float  # the median for a call
    peak_bytes: int
    experts: float  # that one call touches in a layer, on average
    logits: Any  # of some tokens, in NumPy, to compare contenders by


def peak_bytes(device: torch.device) -> int:
    """Since the last call; 0 on the CPU."""
    if device.type != "cuda":
        return 0
    peak = int(torch.cuda.max_memory_allocated())
    torch.cuda.reset_peak_memory_stats()
    return peak


def _tokens(model: Any, batch: int, length: int) -> torch.Tensor:
    generator = torch.Generator().manual_seed(batch)
    ids = torch.randint(model.config.vocab_size, (batch, length), generator=generator)
    return ids.to(model.device)


@contextmanager
def _counting_experts(model: Any) -> Iterator[list[int]]:
    counts: list[int] = []
    hooks = [
        layer.mlp.router.register_forward_hook(
            lambda _router, _inputs, routing: counts.append(len(routing[2].unique()))
        )
        for layer in model.model.layers
    ]
    yield counts
    for hook in hooks:
        hook.remove()


def _median_seconds(call: Callable[[], object], count: int, device: torch.device) -> float:
    """The host waits for each call, as it must to learn each token."""
    marks = []
    for index in range(count + 1):
        if index:
            call()
        if device.type == "cuda":
            torch.cuda.synchronize()
        marks.append(time.perf_counter())
    return statistics.median(marks[i + 1] - marks[i] for i in range(count))


class _Decoder:
    """A step whose state is all on the device, so that one CUDA graph serves every position.

    It picks the likeliest token, but reads the next from a seeded sequence: a random model's own
    choices soon repeat, which would flatter the caches and differ between contenders.
    """

    def __init__(self, model: Any, batch: int) -> None:
        self.model, self.feed = model, _tokens(model, batch, CACHE_TOKENS)
        self.cache = Cache(layers=[StaticLayer(CACHE_TOKENS) for _ in model.model.layers])
        self.slots = torch.arange(CACHE_TOKENS, device=model.device).view(1, 1, 1, -1)
        self.position = torch.zeros(1, dtype=torch.int64, device=model.device)

    def _mask(self, window: int) -> torch.Tensor:
        age = self.position - self.slots
        hidden = (age < 0) | (age >= window)
        return torch.zeros_like(age, dtype=torch.bfloat16).masked_fill(hidden, -torch.inf)

    def step(self) -> None:
        self.logits = self.model(
            self.feed.index_select(1, self.position),
            position_ids=self.position[None],
            past_key_values=self.cache,
            attention_mask={
                "full_attention": self._mask(CACHE_TOKENS),
                "sliding_attention": self._mask(self.model.config.sliding_window),
            },
        ).logits[:, -1]
        self.chosen = self.logits.argmax(-1)
        self.position += 1


def decode(model: Any, batch: int) -> Timing:
    peak_bytes(model.device)
    decoder = _Decoder(model, batch)
    with _counting_experts(model) as counts:
        for _ in range(EAGER_STEPS):
            decoder.step()
    step: Callable[[], object] = decoder.step
    if model.device.type == "cuda":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            decoder.step()
        step = graph.replay
    seconds = _median_seconds(step, TIMED_STEPS, model.device)
    logits = decoder.logits.float().cpu().numpy()
    return Timing(seconds, peak_bytes(model.device), statistics.mean(counts), logits)


def prompt(model: Any, length: int) -> Timing:
    peak_bytes(model.device)
    ids = _tokens(model, 1, length)
    with _counting_experts(model) as counts:
        logits = model(ids, logits_to_keep=16).logits[0].float().cpu().numpy()
    seconds = _median_seconds(lambda: model(ids, logits_to_keep=1), TIMED_PROMPTS, model.device)
    return Timing(seconds, peak_bytes(model.device), statistics.mean(counts), logits)

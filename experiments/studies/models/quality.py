"""The perplexity of a model under each recipe, with FP4 weights and then FP4 activations too.

Each recipe goes through `fp4lab quantize` and `fp4lab.models.load`, and runs on the CPU.
"""

# PyTorch has no types where it is not installed.
# mypy: allow-subclassing-any

import argparse
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import figures
import torch
import transformers
from huggingface_hub import snapshot_download

import fp4lab
from fp4lab import models, ops

WINDOW = 256  # tokens
BASELINE, WEIGHTS, BOTH = (
    "not quantized",
    "perplexity, FP4 weights",
    "perplexity, FP4 activations too",
)


class BothInFp4(torch.nn.Module):
    """A linear layer that quantizes each call's input, with a tensor scale of that call's own."""

    def __init__(self, linear: Any, recipe: str) -> None:
        super().__init__()
        self.recipe, self.bias, self.plain = recipe, linear.bias, ops.unpack(linear.packed)
        self.weights = ops.convert_weights(self.plain.data, self.plain.scales)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q = fp4lab.quantize(x, self.recipe)
        if q.format == "mxfp4":  # this quantizes again, which leaves MXFP4 values as they are
            y = ops.mxfp4_mm(fp4lab.dequantize(q, "bf16"), self.weights)
        else:
            factor = ops.factor(q, self.plain)
            y = ops.nvfp4_gemm(q.data, q.scales, self.weights, factor, out_dtype=torch.bfloat16)
        return y if self.bias is None else y + self.bias


def quantize_activations(model: Any, recipe: str) -> None:
    for name, module in list(model.named_modules()):
        if isinstance(module, models.Linear):
            model.set_submodule(name, BothInFp4(module, recipe))


def perplexity(model: Any, windows: torch.Tensor) -> float:
    """Of each token but the first of its window. The output layer runs in f32."""
    total, head = 0.0, model.get_output_embeddings().weight.float()
    with torch.no_grad():
        for ids in windows.split(2):
            states = model.base_model(ids, use_cache=False).last_hidden_state[:, :-1]
            for row, following in zip(states, ids[:, 1:], strict=True):
                total += float(torch.nn.functional.cross_entropy(row.float() @ head.T, following))
    return math.exp(total / len(windows))


def read_windows(folder: str, text: Path, count: int) -> torch.Tensor:
    words = text.read_text(encoding="utf-8-sig").split()[:count]
    ids = transformers.AutoTokenizer.from_pretrained(folder)(" ".join(words)).input_ids
    if count < WINDOW or count % WINDOW or len(ids) < count:
        sys.exit(f"--tokens must be a multiple of {WINDOW}, up to the {len(ids)} of {text}")
    return torch.tensor(ids[:count]).view(-1, WINDOW)


def measure(folder: str, recipe: str, windows: torch.Tensor) -> list[figures.Figure]:
    with tempfile.TemporaryDirectory() as quantized:
        command = ["fp4lab", "quantize", folder, "--recipe", recipe, "-o", quantized]
        subprocess.run([sys.executable, "-m", *command], check=True, stdout=subprocess.DEVNULL)
        model = models.load(quantized, device="cpu")
        weights_only = perplexity(model, windows)
        quantize_activations(model, recipe)
        both = perplexity(model, windows)
    print(f"{recipe:24}{weights_only:8.2f}{both:8.2f}", flush=True)
    return [
        figures.Figure(WEIGHTS, recipe, weights_only, "lower"),
        figures.Figure(BOTH, recipe, both, "lower"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="in UTF-8; runs of white space count as one space")
    parser.add_argument("--title", help="of the text")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M", help="a Llama-like one")
    parser.add_argument("--tokens", type=int, default=4096)
    parser.add_argument("--recipes", nargs="+", choices=fp4lab.RECIPES, default=fp4lab.RECIPES)
    parser.add_argument("--csv", type=figures.output, required=True)
    options = parser.parse_args()
    transformers.logging.disable_progress_bar()
    folder = options.model
    if not Path(folder).is_dir():
        folder = snapshot_download(folder, allow_patterns=["*.json", "*.safetensors"])
    windows = read_windows(folder, options.text, options.tokens)

    stock = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    baseline = perplexity(stock, windows)
    print(f"{BASELINE:24}{baseline:8.2f}", flush=True)
    rows = [row for recipe in sorted(options.recipes) for row in measure(folder, recipe, windows)]
    best = [min(row.value for row in rows if row.measure == each) for each in (WEIGHTS, BOTH)]
    figures.write(
        options.csv,
        f"At best, FP4 weights add {best[0] / baseline - 1:.0%} to perplexity, "
        f"and FP4 activations too {best[1] / baseline - 1:.0%}",
        f"{Path(options.model).name}, on the first {options.tokens} tokens of "
        f"{options.title or options.text.name}, in windows of {WINDOW}.",
        [figures.Figure(each, BASELINE, baseline, "lower", "baseline") for each in (WEIGHTS, BOTH)]
        + rows,
    )


if __name__ == "__main__":
    main()

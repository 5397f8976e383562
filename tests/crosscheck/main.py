"""Compares fp4lab with released libraries. docs/crosscheck.md lists the known differences."""

import argparse
import secrets
import sys
import tempfile
from pathlib import Path

import formats
import model
import numpy as np
import producers
import recipes
from trial import Trial


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the fp4lab program")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    parser.add_argument("--ggml", help="ggml's libggml-base.so")
    options = parser.parse_args()
    print(f"seed {options.seed}; real weights from {model.MODEL}", flush=True)
    weights = model.fetch()
    peers = recipes.find_peers(options.ggml)
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        random = np.random.default_rng(options.seed)
        trial = Trial(str(options.command.resolve()), Path(folder), random)
        formats.check_rounding(trial)
        formats.check_decoding(trial)
        formats.check_gguf(trial)
        formats.check_layout(trial)
        formats.check_product(trial, weights)
        formats.check_samples(trial)
        producers.check_layers(trial)
        producers.check_model(trial, str(Path(weights).parent))
        recipes.check_random(trial, peers)
        recipes.check_weights(trial, peers, weights)
    return 0 if trial.report() else 1


if __name__ == "__main__":
    sys.exit(main())

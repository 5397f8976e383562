"""Generates text with an FP4 checkpoint. A model with a chat template is asked as a chat."""

import argparse
import sys
from typing import Any

from fp4lab import models


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def _generate(options: argparse.Namespace) -> None:
    model: Any = models.load(options.model, device=options.device)
    from transformers import AutoTokenizer, TextStreamer  # which load has found to be there

    tokenizer: Any = AutoTokenizer.from_pretrained(model.name_or_path)
    if tokenizer.chat_template and not options.plain:
        chat = [{"role": "user", "content": options.prompt}]
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        )
    else:
        inputs = tokenizer(options.prompt, return_tensors="pt", return_token_type_ids=False)
    if not inputs["input_ids"].numel():
        raise ValueError(
            f"the prompt has no tokens: it is empty, or {options.model} has no tokenizer"
        )
    streamer = TextStreamer(tokenizer, skip_prompt=True, skip_special_tokens=True)
    model.generate(**inputs.to(model.device), max_new_tokens=options.tokens, streamer=streamer)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m fp4lab.models", description=__doc__)
    parser.add_argument("model", help="a folder, or a name on the Hugging Face Hub")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=_count, default=128, help="the most to add (default: 128)")
    parser.add_argument("--device", help="cpu or cuda (default: cuda if there is one)")
    parser.add_argument("--plain", action="store_true", help="continue the prompt, with no chat")
    options = parser.parse_args(arguments)
    try:
        _generate(options)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        print(f"fp4lab.models: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())

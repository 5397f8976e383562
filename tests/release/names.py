"""The names that users type, as lines of a listing. `names.py COMMAND` prints that of a build.

A line is `KIND NAME: ITEM; ITEM; ...`. A later build may add lines, and items to most.
"""

import dataclasses
import importlib
import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

Listing = dict[str, list[str]]

MODULES = ["fp4lab", "fp4lab.ops"]
MODULES += [f"fp4lab.gpumode.{m}" for m in ("amd_mxfp4_mm", "nvfp4_dual_gemm", "nvfp4_gemm")]
# Callers rely on the positions of these, so new items go last.
ORDERED = ("variant ", "call ", "tuple ")


def says(command: str, *arguments: str) -> str:
    result = subprocess.run([command, *arguments], capture_output=True, text=True, timeout=60)
    return result.stdout + result.stderr


def listed(command: str) -> Listing:
    """Variants with their parameters and defaults, the choices of those, suites and data."""
    sections = dict(part.split("\n", 1) for part in says(command, "list").split("\n\n"))
    names = {f"list {s}": re.findall(r"(?m)^  (\S+)", sections[s]) for s in ("suites", "data")}
    for variant, lines in re.findall(r"(?m)^  (\S+).*((?:\n   .*)*)", sections["variants"]):
        found = re.findall(r"(?m)^ +(\w+)=(\S+) .*\(default: (.*)\)$", lines)
        names[f"variant {variant}"] = [f"{name}={default}" for name, _, default in found]
        names |= {f"choices {variant} {name}": choices.split(",") for name, choices, _ in found}
    return names


def accepted(command: str, subcommand: str, options: list[str]) -> list[str]:
    """Those that are not refused as a made-up option is. One of those ends each try early."""
    start = [command, subcommand]
    if subcommand == "submission":  # as `python -m fp4lab.submission` starts it
        start.append(sys.executable)
    unknown = "--made-up"
    refusal = says(*start, unknown)

    def is_refused(option: str) -> bool:
        return says(*start, option, unknown, unknown) == refusal.replace(unknown, option)

    if unknown not in refusal or not is_refused("--invented"):
        return []
    return [option for option in options if not is_refused(option)]


def all_options(command: str) -> Listing:
    subcommands = [*re.findall(r"(?m)^  (\w+) ", says(command, "--help")), "submission"]
    manual = "".join(says(command, each, "--help") for each in subcommands)
    options = sorted(
        {"-o", "--b2-tensor-scale", "--b-tensor-scale", *re.findall(r"--\w[\w-]*\w|--\w", manual)}
    )
    return {f"options {each}": accepted(command, each, options) for each in subcommands}


def options_among(command: str, old: Listing) -> Listing:
    keys = [key for key in old if key.startswith("options ")]
    return {key: accepted(command, key.split()[1], old[key]) for key in keys}


def described(name: str, value: Any) -> Iterator[tuple[str, list[str]]]:
    if isinstance(value, tuple):
        yield f"values {name}", list(value)
    elif hasattr(value, "_fields"):
        yield f"tuple {name}", list(value._fields)
    elif inspect.isfunction(value) or dataclasses.is_dataclass(value):
        parameters = inspect.signature(value).parameters.values()  # type: ignore[arg-type]
        for kind, by_keyword in (("call", False), ("keywords", True)):
            yield (
                f"{kind} {name}",
                [
                    str(each.replace(annotation=each.empty))
                    for each in parameters
                    if (each.kind == each.KEYWORD_ONLY) == by_keyword
                ],
            )
    if inspect.isclass(value):
        yield (
            f"members {name}",
            [each for each in dir(value) if each[0] != "_" and not hasattr(Exception, each)],
        )


def python_names() -> Listing:
    names: Listing = {}
    for module in map(importlib.import_module, MODULES):
        for name in getattr(module, "__all__", ["custom_kernel"]):
            names.update(described(f"{module.__name__}.{name}", getattr(module, name)))
    operators = importlib.import_module("torch").ops.fp4lab
    for name in ("convert_weights", "quantize", "mxfp4_mm", "nvfp4_gemm", "nvfp4_dual"):
        arguments = getattr(operators, name).default._schema.arguments
        names[f"call torch.ops.fp4lab.{name}"] = [
            each.name + f"={each.default_value}" * each.has_default_value() for each in arguments
        ]
    return names


def parse(text: str) -> Listing:
    lines = (line.partition(":") for line in text.splitlines())
    return {key: items.strip().split("; ") if items else [] for key, _, items in lines}


def keeps(key: str, old: list[str], new: list[str]) -> bool:
    if key.startswith(("call ", "keywords ")) and any("=" not in each for each in {*new} - {*old}):
        return False  # a new argument without a default
    return new[: len(old)] == old if key.startswith(ORDERED) else {*old} <= {*new}


def broken(old: Listing, new: Listing) -> list[str]:
    return [
        f"{key}: was {items}, is {new.get(key, 'gone')}"
        for key, items in old.items()
        if key not in new or not keeps(key, items, new[key])
    ]


if __name__ == "__main__":
    for key, items in (listed(sys.argv[1]) | all_options(sys.argv[1]) | python_names()).items():
        print(f"{key}: {'; '.join(items)}".rstrip())

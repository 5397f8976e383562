"""Registering the C kernels of python/operators/ as torch.ops.fp4lab.*."""

from ctypes import c_char_p, c_int
from functools import wraps
from itertools import count, takewhile
from typing import Any

import torch

from fp4lab._fakes import FAKES
from fp4lab._library import UnsupportedError, checked, function


def _name_lack_of_memory(operator: Any, prefix: str) -> None:
    """PyTorch's C interface raises only RuntimeError. Eager and compiled calls both pass here."""
    run = operator._op

    @wraps(run)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return run(*arguments, **keywords)
        except RuntimeError as error:
            if prefix in str(error):
                raise torch.OutOfMemoryError(prefix + str(error).partition(prefix)[2]) from None
            raise

    operator._op = call


def register() -> None:
    try:
        checked("fp4_torch_register")()
    except UnsupportedError as error:
        raise ImportError(str(error)) from None
    name_at = function("fp4_torch_name", c_char_p, c_int)
    schema_at = function("fp4_torch_schema", c_char_p, c_int)
    for index in takewhile(name_at, count()):
        name = name_at(index).decode()
        tags = [torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides]
        if name == "convert_weights":  # it waits for the device
            tags.append(torch.Tag.cudagraph_unsafe)
        torch.library.define(f"fp4lab::{name}", schema_at(index).decode(), tags=tags)
        torch.library.register_fake(f"fp4lab::{name}", FAKES[name])
        packet = getattr(torch.ops.fp4lab, name)
        for operator in (packet.default, packet):
            _name_lack_of_memory(operator, f"fp4lab::{name}: out of memory")

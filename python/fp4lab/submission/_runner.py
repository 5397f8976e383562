"""Calling a submission on the harness's buffers."""

from ctypes import c_char_p, c_int, c_int64, c_void_p
from types import ModuleType

import torch

from fp4lab._library import function
from fp4lab.submission._copies import Copies
from fp4lab.submission._devices import Device
from fp4lab.submission._failures import ContractError
from fp4lab.submission._memory import memory
from fp4lab.submission._structs import Tuple, View

Prepared = dict[str, torch.Tensor]

_place_item = function("fp4_tuple_place", None, c_int, c_char_p, c_void_p, c_int64)

# As the leaderboards' own references unpack their tuples.
_NAMES = {
    "mxfp4-mm": "A B B_q B_shuffle B_scale_sh",
    "nvfp4-dual": "a b1 b2 sfa sfb1 sfb2 sfa_permuted sfb1_permuted sfb2_permuted c",
    "nvfp4-gemm": "a b sfa sfb sfa_permuted sfb_permuted c",
}


class Runner:
    def __init__(self, module: ModuleType, device: Device, problem: str, copies: bool) -> None:
        """`copies`: it gets copies of the buffers, which only an untimed call can afford."""
        self._names = _NAMES[problem].split()
        self._copies = Copies() if copies else None
        self._kernel = module.custom_kernel
        self._prepare = getattr(module, "fp4lab_prepare", None)
        self._device = device
        self._prepared: dict[int, Prepared] = {}  # for each set of operands, by its output
        self._undelivered: tuple[torch.Tensor, torch.Tensor] | None = None
        self.prepares = self._prepare is not None

    def _item(self, name: str, view: View) -> torch.Tensor:
        """A new object every time: the harness rewrites the memory behind PyTorch's back, so an
        old one would rightly be taken for unchanged."""
        if self._copies:
            flat = self._copies.lend(name, view.start, view.bytes)
        else:
            flat = self._device.wrap(view.start, view.bytes)
        if flat.is_cpu:
            memory.name(flat, name)
            _place_item(
                self._names.index(name),
                name.encode(),
                flat.untyped_storage().data_ptr(),
                view.bytes,
            )
        return _shaped(flat, view)

    def _data(self, views: Tuple) -> tuple[torch.Tensor, ...]:
        return tuple(map(self._item, self._names, views.items[: views.count]))

    def _write_back(self) -> None:
        if self._copies:
            self._copies.write_back()

    def begin(self) -> None:
        self._prepared.clear()
        self._undelivered = None
        self._device.recover()

    def prepare(self, views: Tuple) -> None:
        """A set's tensors stay where they are, since a graph may have recorded their addresses."""
        assert self._prepare is not None
        try:
            fresh = self._prepare(self._data(views))
        finally:
            self._write_back()
        if not isinstance(fresh, dict) or not all(map(torch.is_tensor, fresh.values())):
            raise ContractError("fp4lab_prepare must return a dict of tensors")
        held = self._prepared.setdefault(views.output.start, fresh)
        if _outline(held) != _outline(fresh):
            raise ContractError("what fp4lab_prepare returns must depend on the shape alone")
        for name, tensor in held.items():
            tensor.detach().copy_(fresh[name])

    def call(self, views: Tuple, stream: int | None) -> bool:
        """Returns whether the result has yet to be delivered."""
        self._undelivered = None
        extra = [self._prepared[views.output.start]] if self.prepares else []
        with self._device.on(stream):
            output = _shaped(
                self._device.wrap(views.output.start, views.output.bytes), views.output
            )
            try:
                result = self._kernel(self._data(views), *extra)
            finally:
                self._write_back()
        _validate(result, output)
        if _place(result) != _place(output):
            self._undelivered = output, result
        return self._undelivered is not None

    def deliver(self, stream: int | None) -> None:
        assert self._undelivered is not None
        output, result = self._undelivered
        with self._device.on(stream):
            output.copy_(result.detach())


def _shaped(flat: torch.Tensor, view: View) -> torch.Tensor:
    typed = flat.view(getattr(torch, view.type.decode()))
    return typed.as_strided(view.sizes[: view.rank], view.strides[: view.rank])


def _outline(tensors: Prepared) -> dict[str, object]:
    return {name: (tensor.shape, tensor.dtype) for name, tensor in tensors.items()}


def _place(tensor: torch.Tensor) -> object:
    strides = [step for size, step in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]
    return tensor.data_ptr(), tensor.dtype, strides


def _validate(result: object, output: torch.Tensor) -> None:
    """Like the leaderboards, this takes any type of float."""
    if not isinstance(result, torch.Tensor):
        raise ContractError(f"custom_kernel returned {type(result).__name__}, not a tensor")
    if result.shape != output.shape or not result.is_floating_point():
        raise ContractError(
            f"custom_kernel returned {result.dtype} {list(result.shape)}, "
            f"not {output.dtype} {list(output.shape)}"
        )
    if result.device != output.device:
        raise ContractError(f"its result is on {result.device}, not on {output.device}")

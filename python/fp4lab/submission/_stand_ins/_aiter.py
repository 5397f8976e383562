"""The package `aiter`, made of stand-ins. Any other of its names can be imported, but not used."""

import functools
import importlib
import logging
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from fp4lab.submission import _scratch
from fp4lab.submission._journal import Absent, cannot, journal
from fp4lab.submission._stand_ins import _a4w4, _configs, _quantizers, _triton_products


def _take(source: object, names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names.split()}


_A4W4 = _take(
    _a4w4,
    "gemm_a4w4 gemm_a4w4_asm gemm_a4w4_blockscale gemm_a4w4_blockscale_tune get_GEMM_config "
    "get_padded_m",
)
_QUANT = _take(_quantizers, "QuantType get_triton_quant per_1x32_f4_quant_triton")
_CHIP = {"get_cu_num": lambda: _a4w4.UNITS, "get_gfx": lambda: _configs.ARCHITECTURE}
_A16 = {"_get_config": functools.partial(_configs.config_for, "A16WFP4")}
_AFP4 = {"_get_config": functools.partial(_configs.config_for, "AFP4WFP4")}
_A16 |= _take(_configs, "get_splitk")
_AFP4 |= _take(_configs, "get_splitk")

_MODULES: dict[str, dict[str, Any]] = {
    "aiter": _A4W4 | _QUANT | _CHIP | {"logger": logging.getLogger("aiter")},
    "aiter.jit.utils.chip_info": _CHIP,
    "aiter.ops.enum": _take(_quantizers, "QuantType"),
    "aiter.ops.gemm_op_a4w4": _A4W4 | _CHIP,
    "aiter.ops.gemm_op_common": _take(_a4w4, "get_padded_m"),
    "aiter.ops.quant": _QUANT,
    "aiter.ops.shuffle": _take(_quantizers, "shuffle_weight"),
    "aiter.ops.triton._triton_kernels.gemm.basic.gemm_a16wfp4": _A16,
    "aiter.ops.triton._triton_kernels.gemm.basic.gemm_afp4wfp4": _AFP4,
    "aiter.ops.triton._triton_kernels.quant.quant": {},
    "aiter.ops.triton.gemm.basic.gemm_a16wfp4": _A16
    | _take(_triton_products, "gemm_a16wfp4 gemm_a16wfp4_preshuffle"),
    "aiter.ops.triton.gemm.basic.gemm_afp4wfp4": _AFP4
    | _take(_triton_products, "gemm_afp4wfp4 gemm_afp4wfp4_preshuffle")
    | _take(_triton_products, "gemm_afp4wfp4_preshuffled_scales")
    | {"gemm_afp4wfp4_preshuffled_weight_scales": _triton_products.gemm_afp4wfp4_preshuffle},
    "aiter.ops.triton.quant": _take(_quantizers, "dynamic_mxfp4_quant"),
    "aiter.ops.triton.utils._triton.arch_info": {
        "get_arch": _CHIP["get_gfx"],
        "is_fp4_avail": lambda: True,
        "is_fp8_avail": lambda: True,
    },
    "aiter.ops.triton.utils._triton.pid_preprocessing": {},
    "aiter.ops.triton.utils.core": {},
    "aiter.ops.triton.utils.gemm_config_utils": _take(_configs, "get_gemm_config"),
    "aiter.utility.dtypes": _quantizers.DTYPES,
    "aiter.utility.fp4_utils": _take(_quantizers, "e8m0_shuffle e8m0_to_f32 mxfp4_to_f32")
    | _take(_quantizers.Typed, "dynamic_mxfp4_quant"),
}

_ALIASES = {
    "aiter.dtypes": "aiter.utility.dtypes",
    "aiter.fp4_utils": "aiter.utility.fp4_utils",
    "aiter.ops.triton.gemm_a16wfp4": "aiter.ops.triton.gemm.basic.gemm_a16wfp4",
    "aiter.ops.triton.gemm_afp4wfp4": "aiter.ops.triton.gemm.basic.gemm_afp4wfp4",
    "aiter.ops.triton.quant.quant": "aiter.ops.triton.quant",
}
_MODULES |= {alias: _MODULES[name] for alias, name in _ALIASES.items()}

# Many of aiter's modules import these. Only a file that asks for one needs Triton.
_KERNELS = ("_mxfp4_quant_op", "pid_grid", "remap_xcd", "_gemm_afp4wfp4_reduce_kernel")


def _configs_path() -> str:
    _configs.folder = _scratch.folder("aiter/gemm").parent
    return str(_configs.folder)


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if name.startswith("__"):
            raise AttributeError(name)
        if any(f"{known}.".startswith(f"{path}.") for known in _MODULES):
            return importlib.import_module(path)
        if name in _KERNELS:
            journal.inlined.add(name)
            return getattr(importlib.import_module(f"{__package__}._kernels"), name)
        if name == "AITER_TRITON_CONFIGS_PATH":
            return _configs_path()
        return Absent(f"it needs aiter: there is no stand-in for {path}")

    def __setattr__(self, name: str, value: object) -> None:
        """The real products would call a replaced kernel. Ours would pass without it."""
        if not (name.startswith("__") or "config" in name.lower() or isinstance(value, _Module)):
            cannot(f"it needs aiter: it replaces {self.__name__}.{name}")
        super().__setattr__(name, value)


class _Importer(MetaPathFinder, Loader):
    def find_spec(self, name: str, *arguments: object, **options: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name.split(".")[0] == "aiter" else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_MODULES.get(module.__name__, {}))


def install() -> None:
    sys.meta_path.append(_Importer())

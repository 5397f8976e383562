"""The tiles of aiter's Triton products, which submissions tune by writing its JSON files."""

import json
from pathlib import Path
from typing import Any

from fp4lab.submission._stand_ins._operands import require, round_up

Config = dict[str, Any]

ARCHITECTURE = "gfx950"
_TILE = ("BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K")
_BOUNDS = (4, 8, 16, 31, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192)
_DEFAULT = dict(zip(_TILE, (32, 64, 256), strict=True)) | {
    **{"GROUP_SIZE_M": 1, "NUM_KSPLIT": 1, "num_warps": 4, "num_stages": 2},
    **{"waves_per_eu": 1, "matrix_instr_nonkdim": 16, "cache_modifier": None},
}

folder: Path | None = None  # AITER_TRITON_CONFIGS_PATH, once a submission has asked for it


def get_gemm_config(
    config_name: str,
    M: int,
    N: int | None = None,
    K: int | None = None,
    bounds: tuple[int, ...] | None = None,
    specialized_filename: str | None = None,
) -> tuple[Config, bool]:
    """The submission's own, or else one that is valid. The flag says whether it is for N and K."""
    below = [f"M_LEQ_{bound}" for bound in bounds or _BOUNDS if bound >= M]
    above = [f"M_GEQ_{bound}" for bound in reversed(bounds or _BOUNDS) if bound <= M]
    for suffix in (f"-{specialized_filename or f'N={N}-K={K}'}", ""):
        file = folder and folder / f"gemm/{ARCHITECTURE}-{config_name}{suffix}.json"
        if file and file.exists():
            table = json.loads(file.read_text())
            key = next((key for key in (*below, *above, "any") if key in table), None)
            require(key, f"{file.name} has no config for M = {M}")
            return table[key], bool(suffix) and key != "any"
    return _DEFAULT | {"BLOCK_SIZE_M": 16 if M < 32 else 32}, False


def config_for(family: str, M: int, N: int, K: int, shuffle: bool = False) -> tuple[Config, bool]:
    """K counts bytes, here and in `get_splitk`."""
    return get_gemm_config(f"GEMM-{family}{'_PRESHUFFLED' if shuffle else ''}", M, N, 2 * K)


def get_splitk(K: int, BLOCK_SIZE_K: int, NUM_KSPLIT: int) -> tuple[int, int, int]:
    """The length of a split, the tile and the splits, which are halved until they are equal."""
    while True:
        length = round_up(2 * -(-K // NUM_KSPLIT), BLOCK_SIZE_K)
        if NUM_KSPLIT <= 1 or BLOCK_SIZE_K <= 16 or 2 * K % length == 0:
            return length, BLOCK_SIZE_K, -(-2 * K // length)
        NUM_KSPLIT //= 2


def count_splits(config: Config, K: int) -> int:
    """Also refuses a config with which the real kernel would not compile."""
    for key in (*_TILE, "GROUP_SIZE_M", "NUM_KSPLIT"):
        require(key in config, f"the config has no {key}")
    for key in _TILE:
        require(config[key].bit_count() == 1, f"{key} is {config[key]}, not a power of 2")
    return get_splitk(K, config["BLOCK_SIZE_K"], max(config["NUM_KSPLIT"], 1))[2]

"""Having transformers load all of a model but some of its weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.quantizers.auto import register_quantization_config, register_quantizer
from transformers.quantizers.base import HfQuantizer
from transformers.utils.quantization_config import QuantizationConfigMixin

_METHOD = "fp4lab"


@register_quantization_config(_METHOD)
@dataclass(repr=False)
class _Config(QuantizationConfigMixin):
    replaced: Sequence[str] = ()
    quant_method: Any = _METHOD


@register_quantizer(_METHOD)
class _Quantizer(HfQuantizer):
    """Empties the weights that will be replaced, before memory is found for them. It also tells
    transformers that the model compiles, and can be neither trained nor saved."""

    def _process_model_before_weight_loading(self, model: Any, **_: Any) -> None:
        config: Any = self.quantization_config
        for name in config.replaced:
            path, _dot, parameter = name.rpartition(".")
            empty = nn.Parameter(model.get_parameter(name).new_empty(0))
            model.get_submodule(path).register_parameter(parameter, empty)
        config.replaced = ()

    def is_serializable(self) -> bool:
        return False

    @property
    def is_trainable(self) -> bool:
        return False

    @property
    def is_compileable(self) -> bool:
        return True


def load_skeleton(
    kind: type[PreTrainedModel],
    config: PreTrainedConfig,
    tensors: dict[str, Tensor],
    replaced: Sequence[str],
    device: torch.device,
    **options: Any,
) -> PreTrainedModel:
    """In bf16, from `tensors` under a checkpoint's names. The parameters `replaced` are empty."""
    loaded: Any = kind.from_pretrained(
        None,
        config=config,
        state_dict=tensors | {name: torch.empty(0, device="cpu") for name in replaced},
        quantization_config=_Config(replaced=replaced),
        dtype=torch.bfloat16,
        device_map={"": device},
        output_loading_info=True,
        **options,
    )
    model: PreTrainedModel = loaded[0]
    if missing := sorted(loaded[1]["missing_keys"]):  # which transformers would make up
        raise ValueError(f"the checkpoint lacks {missing[0]}, of {len(missing)} tensors in all")
    return model.requires_grad_(False)

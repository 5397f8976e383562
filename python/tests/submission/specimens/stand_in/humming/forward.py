import json

import torch
from in_torch import expand


def humming_forward(config, inputs, weight, weight_scale, locks, tuning_config, weight_scale_2=1):
    method, dtype = config
    assert inputs.dtype == dtype
    assert json.loads(tuning_config) == {"tall": len(inputs) > 5}
    scales = weight_scale.view(torch.float8_e8m0fnu) if method == "mxfp4" else weight_scale
    weights = expand(weight.view(torch.float4_e2m1fn_x2), scales) * weight_scale_2
    return (inputs.double() @ weights.T).float().to(dtype)

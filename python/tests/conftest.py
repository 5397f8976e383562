import functools

import pytest


@functools.cache
def why_no_card() -> str | None:
    import torch

    from fp4lab import ops

    if not torch.cuda.is_available():
        return "no GPU"
    if not (8, 0) <= torch.cuda.get_device_capability() <= (9, 0):
        return "the kernels need sm_80 to sm_90"
    try:
        ops.quantize(torch.zeros(32, dtype=torch.bfloat16, device="cuda"))
    except RuntimeError as error:
        if "no kernels for this device" not in str(error):
            raise
        return str(error)
    return None


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("card") and (reason := why_no_card()):
        pytest.skip(reason)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.card)])
def device(request):
    return request.param

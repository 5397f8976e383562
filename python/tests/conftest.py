import functools
import os
import signal

import pytest

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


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
    if item.get_closest_marker("long") and not os.environ.get("FP4LAB_LONG"):
        pytest.skip("'make check-long' runs it")
    if item.get_closest_marker("download") and not os.environ.keys() & {"CI", "FP4LAB_LONG"}:
        pytest.skip("it downloads a model; CI and 'make check-long' run it")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.card)])
def device(request):
    return request.param

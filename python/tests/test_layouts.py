import numpy as np
import pytest
import torch
from support import ROOT, as_bytes, golden, scattered

import fp4lab

CASES = [
    (file.parent.name, file.stem)
    for file in sorted(ROOT.glob("tests/golden/layout-*/*.npy"))
    if file.stem in fp4lab.LAYOUTS
]


def test_every_layout_has_a_golden_case():
    assert {layout for _, layout in CASES} == set(fp4lab.LAYOUTS)


@pytest.mark.parametrize(("folder", "layout"), CASES)
def test_layouts_give_the_golden_arrays_and_come_back(folder, layout):
    plain = golden(f"{folder}/{'data' if layout == 'aiter-weight' else 'scales'}")
    expected = golden(f"{folder}/{layout}")
    assert np.array_equal(fp4lab.to_layout(plain, layout), expected)
    tensor = scattered(torch.from_numpy(expected).view(torch.float8_e4m3fn))
    back = fp4lab.from_layout(tensor, layout, plain.shape)
    assert back.dtype == tensor.dtype
    assert np.array_equal(as_bytes(back), plain)


def test_padding_takes_the_byte_given():
    blocked = fp4lab.to_layout(np.ones((3, 2, 2), np.uint8), "blocked", padding=255)
    assert blocked.shape == (2, 512)
    assert (blocked == 255).sum() == 1024 - 12


def test_bad_input_is_named():
    plain = np.zeros((3, 4), np.uint8)
    with pytest.raises(ValueError, match="unknown layout 'tiled'"):
        fp4lab.to_layout(plain, "tiled")
    with pytest.raises(ValueError, match="multiple of 16 rows"):
        fp4lab.to_layout(plain, "aiter-weight")
    with pytest.raises(ValueError, match=r"\[4\], not \[R, C\]"):
        fp4lab.to_layout(plain[0], "blocked")
    with pytest.raises(ValueError, match=r"holds 12 bytes, but \[3, 4\] in blocked takes 512"):
        fp4lab.from_layout(plain, "blocked", (3, 4))
    with pytest.raises(TypeError, match="is float32"):
        fp4lab.to_layout(plain.astype(np.float32), "blocked")

import numpy as np
import pytest
import torch
from support import as_bytes, bf16, golden, golden_operand, normal, scattered

import fp4lab

A, B = normal(24, 256, seed=1), fp4lab.quantize(normal(48, 256, seed=2))
C = fp4lab.gemm(A, B)


def swap_nibbles(q):
    data = as_bytes(q.data)
    return fp4lab.Quantized(data << 4 | data >> 4, q.scales)


def test_compare_counts_and_places_the_mismatches():
    expected = torch.tensor([[1, 2, 0, np.nan], [4, 8, 1, 1]], dtype=torch.bfloat16)
    got = np.array([[1, 2, -0.0, np.nan], [4, 8.125, np.inf, 1]], np.float32)
    result = fp4lab.compare(expected, got)
    assert not result
    assert (result.count, result.mismatches, result.not_finite) == (8, 2, 1)
    assert (result.absolute.largest, result.ulps.largest, result.ulps_of) == (0.125, 2, "bf16")
    assert result.worst == ((1, 2, 1, np.inf), (1, 1, 8, 8.125))
    assert (list(result.by_row), list(result.by_column)) == ([0, 2], [0, 1, 1, 0])
    assert "at (1, 1): expected 8, got 8.125" in str(result)
    assert fp4lab.compare(expected[0], got[:1])


def test_compare_tells_equal_values_under_other_scales_apart():
    one = (np.full((1, 16), 0x22, np.uint8), np.array([[127]], np.uint8))
    twice_a_half = (np.full((1, 16), 0x11, np.uint8), np.array([[128]], np.uint8))
    result = fp4lab.compare(one, twice_a_half)
    assert (bool(result), result.mismatches, result.scales, result.codes) == (False, 0, 1, 32)
    assert fp4lab.compare(one, np.ones(32))


def test_compare_refuses_other_shapes():
    with pytest.raises(ValueError, match=r"got is \[48, 24\], but expected is \[24, 48\]"):
        fp4lab.compare(C, C.T)


@pytest.mark.parametrize(
    "c", [C, scattered(C), C[..., None], C.float(), C.double().numpy(), C.view(torch.int16).numpy()]
)
def test_the_exact_result_passes_however_it_is_held(c):
    fp4lab.assert_exact(c, A, B)
    assert fp4lab.diagnose(c, A, B).cause == "none"
    assert fp4lab.judge(c, A, B).verdict == "exact"


@pytest.mark.parametrize(
    ("cause", "kernel"),
    [
        ("nibble-order", lambda: fp4lab.gemm(A, swap_nibbles(B))),
        ("scale-rule", lambda: fp4lab.gemm(A, B, recipe="mx-floor")),
        ("unquantized-a", lambda: (A.double() @ fp4lab.dequantize(B).double().T).bfloat16()),
        ("transposed", lambda: C.T),
        ("unknown", lambda: C + normal(24, 48, seed=3)),
    ],
)
def test_the_failure_of_assert_exact_is_the_diagnosis(cause, kernel):
    diagnosis = fp4lab.diagnose(kernel(), A, B)
    assert (diagnosis.cause, diagnosis.is_fault) == (cause, True)
    assert fp4lab.judge(kernel(), A, B).verdict == "FAIL"
    with pytest.raises(AssertionError) as failure:
        fp4lab.assert_exact(kernel(), A, B, any_order=True)
    assert str(failure.value).endswith(str(diagnosis))
    assert str(diagnosis).endswith(f"cause: {cause}")


def test_one_ulp_in_one_output_fails():
    c = C.clone()
    c.view(torch.int16)[5, 7] += 1
    with pytest.raises(AssertionError, match=r"(?s)^1 of 1152 outputs.*at \(5, 7\)"):
        fp4lab.assert_exact(c, A, B)


def test_a_cards_own_sums_pass_only_in_any_order():
    a, b = golden_operand("hopper-nv-wide/a"), golden_operand("hopper-nv-wide/b")
    card = golden("hopper-nv-wide/c")
    with pytest.raises(AssertionError, match="cause: summation-order"):
        fp4lab.assert_exact(card, a, b)
    fp4lab.assert_exact(card, a, b, any_order=True)
    assert fp4lab.judge(card, a, b).verdict == "bounded"


def test_a_swapped_gate_is_named():
    a, b, b2 = (golden_operand(f"gemm-nv-dual-gpumode/{name}") for name in ("a", "b", "b2"))
    assert fp4lab.diagnose(fp4lab.gemm(a, b2, b), a, b, b2).cause == "swapped-gate"


def test_a_quantizers_tie_rule_is_named():
    x, got = bf16(golden("ties-bf16/input")), golden_operand("ties-bf16/mx-ggml")
    diagnosis = fp4lab.diagnose_quantizer(got, x, "mx-floor")
    assert (diagnosis.cause, diagnosis.recipes) == ("tie-rule", ("mx-ggml",))
    assert fp4lab.diagnose_quantizer(got, x, "mx-ggml").cause == "none"


def test_a_result_of_another_shape_or_type_is_refused():
    with pytest.raises(ValueError, match=r"c is \[24, 47\], but C is \[24, 48\]"):
        fp4lab.assert_exact(C[:, 1:], A, B)
    with pytest.raises(ValueError, match="c holds bf16 values, but out_type is f16"):
        fp4lab.assert_exact(C, A, B, out_type="f16")


def test_a_result_of_the_transposed_shape_never_passes():
    for function in (fp4lab.assert_exact, fp4lab.judge, fp4lab.diagnose):
        with pytest.raises(ValueError, match=r"c is \[48, 24\], but C is \[24, 48\]"):
            function(C.reshape(48, 24), A, B)
    fp4lab.assert_exact(C[0], A[:1], B)


def test_a_judgement_is_false_for_a_fail_and_gives_the_error():
    right, wrong = fp4lab.judge(C, A, B), fp4lab.judge(C * 1.02, A, B)
    assert (bool(right), right.error, bool(wrong)) == (True, 1, False)
    assert 8 < wrong.error < 16


def test_bf16_values_in_a_numpy_array_point_to_out_type():
    q = fp4lab.quantize(normal(8, 64).float().numpy(), "nv-modelopt")
    c = fp4lab.gemm(q, q, out_type="bf16")
    with pytest.raises(AssertionError, match='pass out_type="bf16"'):
        fp4lab.assert_exact(c, q, q)
    assert 'out_type="bf16"' in fp4lab.judge(c, q, q).reason
    fp4lab.assert_exact(c, (q.data, q.scales, np.array([q.tensor_scale])), q, out_type="bf16")


def test_a_weight_only_kernel_is_judged_and_diagnosed():
    b, bias = fp4lab.quantize(normal(48, 256, seed=2), "nv-vllm"), normal(48, seed=3)
    sums = A.float() @ fp4lab.dequantize(b).T
    fp4lab.assert_exact((sums + bias).bfloat16(), A, b, recipe="none", bias=bias, any_order=True)
    assert fp4lab.judge(sums + bias, A, b, recipe="none", bias=bias).verdict == "bounded"
    assert fp4lab.diagnose(sums.bfloat16(), A, b, recipe="none", bias=bias).cause == "bias"
    assert fp4lab.diagnose(C, A, B, bias=bias).cause == "bias"


def nvfp4(rows, k, seed):
    return fp4lab.quantize(normal(rows, k, seed=seed), "nv-modelopt")


@pytest.mark.parametrize("k", [7168, 28672])
def test_small_errors_fail_at_a_long_k(k):
    a, b = nvfp4(16, k, 1), nvfp4(64, k, 2)
    right = fp4lab.gemm(a, b, out_type="f32")
    noise = right.std() * normal(16, 64, seed=3).float()
    assert not fp4lab.judge((right + 0.004 * noise).half(), a, b)
    assert not fp4lab.judge((right * 1.002).half(), a, b)
    if k == 7168:
        assert not fp4lab.judge((right.view(torch.int32) & -8192).view(torch.float32).half(), a, b)


@pytest.mark.parametrize("k", [64, 512])
def test_pytorchs_own_f32_product_and_gate_pass(k):
    for seed in range(10):
        a, b, b2 = (nvfp4(32, k, 3 * seed + i) for i in range(3))
        x, y = (fp4lab.dequantize(a) @ fp4lab.dequantize(each).T for each in (b, b2))
        assert fp4lab.judge(x.half(), a, b)
        for gate in (torch.nn.functional.silu(x) * y, x * torch.sigmoid(x) * y):
            assert fp4lab.judge(gate.half(), a, b, b2)
            assert fp4lab.judge(gate, a, b, b2)

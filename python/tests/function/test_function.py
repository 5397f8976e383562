"""fp4lab.check and fp4lab.bench, on PyTorch functions."""

import csv
import os
import signal
import subprocess

import pytest
import torch

import fp4lab
from fp4lab import Quantized, bench, check, dequantize
from fp4lab._library import COMMAND

SMALL = [(3, 48, 96), (17, 32, 256)]


def linear(a, b, bias=None):
    """Dequantize, then multiply"""
    return a.float() @ dequantize(b).T + (0 if bias is None else bias)


def product(a, b):
    a = a if isinstance(a, Quantized) else fp4lab.quantize(a, "mx-even")
    return dequantize(a).double() @ dequantize(b).double().mT


def dual(a, b, b2):
    return torch.nn.functional.silu(product(a, b)) * product(a, b2)


def layer(x, ids, weights, gate_up, down, gate_up_bias=None, down_bias=None):
    """silu, with the gate in the first half."""
    y = torch.zeros(x.shape, dtype=torch.float64, device=x.device)
    first, second = dequantize(gate_up).double(), dequantize(down).double()
    for token, slot in (ids >= 0).nonzero().tolist():
        expert = ids[token, slot]
        both = first[expert] @ x[token].double()
        gate, up = (both if gate_up_bias is None else both + gate_up_bias[expert]).chunk(2)
        one = second[expert] @ (torch.nn.functional.silu(gate) * up).bfloat16().double()
        y[token] += weights[token, slot] * (one if down_bias is None else one + down_bias[expert])
    return y


@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize(
    "fn, problem, shapes",
    [
        (linear, "mxfp4-w4a16", SMALL),
        (linear, "nvfp4-w4a16", SMALL),
        (product, "mxfp4-mm", "5x48x128"),
        (product, "nvfp4-gemm", ["5x48x128", (3, 16, 64, 2)]),
        (dual, "nvfp4-dual", (5, 48, 128)),
        (layer, "mxfp4-moe", "5x32x64x3 top=2 activation=silu"),
        (layer, "nvfp4-moe", ["5x32x48x3 top=2", "2x16x16x1 top=1"]),
    ],
)
def test_an_honest_function_passes(device, fn, problem, shapes, general):
    if general and fn is layer:  # which is not told what to do with an id out of range
        result = check(fn, problem, shapes, data="outliers", device=device, general=True)
    else:
        result = check(fn, problem, shapes, device=device, general=general)
    assert result and result.cause is None, str(result)


def test_the_data_has_only_what_the_function_takes():
    seen = []

    def plain(a, b):
        seen.append((b.tensor_scale, b.divides))
        return linear(a, b)

    assert check(plain, "mxfp4-w4a16", SMALL[0]) and set(seen) == {(None, False)}
    seen.clear()
    assert check(plain, "nvfp4-w4a16", SMALL[0])
    assert {(type(scale), divides) for scale, divides in seen} == {(float, False)}
    assert check(plain, "nvfp4-w4a16", SMALL[0], general=True)
    assert any(divides and len(scale.unique()) == 3 for scale, divides in seen)
    assert check(lambda a, b, bias: linear(a, b), "mxfp4-w4a16", SMALL[1]).cause == "bias"

    def without_bias(x, ids, weights, gate_up, down, down_bias):
        return layer(x, ids, weights, gate_up, down)

    assert not check(without_bias, "mxfp4-moe", "5x32x64x3 top=2 activation=silu", data="outliers")


def swapped(b):
    codes = b.data.view(torch.uint8)
    return Quantized(codes << 4 | codes >> 4, b.scales, b.tensor_scale)


def test_a_fault_is_named_in_the_result_and_the_table(capsys):
    result = check(lambda a, b: linear(a, swapped(b)), "mxfp4-w4a16", SMALL)
    assert not result and result.cause == "nibble-order"
    assert capsys.readouterr().out.endswith("cause: nibble-order\n")
    assert repr(result) == "<mxfp4-w4a16/cpu/lambda: 10 FAIL; cause: nibble-order>".replace(
        "cpu", result.variant.split("/")[1]
    )

    def rounded_scale(a, b):
        scale = torch.tensor(b.tensor_scale).bfloat16().item()
        return linear(a, Quantized(b.data, b.scales, scale))

    assert check(rounded_scale, "nvfp4-w4a16", SMALL, quiet=True).cause == "global-scale"
    assert not capsys.readouterr().out


def test_the_guards_watch_its_inputs_and_its_output():
    def scribbles(a, b):
        c = linear(a, b)
        b.data.view(torch.uint8)[0, 0] = 0x21
        return c

    def lazy(a, b, out):
        out[1:] = linear(a, b)[1:]

    def note(fn):
        return check(fn, "mxfp4-w4a16", SMALL[0], data="contest").rows[0].note

    assert "an input was changed" in note(scribbles)
    assert "48 of 144 outputs were never written" in note(lazy)
    assert "not torch.bfloat16 [3, 48]" in note(lambda a, b: linear(a, b).T)
    assert "returned NoneType" in note(lambda a, b: None)


def test_an_exception_fails_its_row_and_not_implemented_skips_it():
    def picky(a, b):
        if len(a) == 3:
            raise NotImplementedError("not three rows")
        return linear(a, b)

    result = check(picky, "mxfp4-w4a16", SMALL, data="narrow")
    assert result and [row.verdict for row in result.rows] == ["skipped", "exact"]
    assert not check(picky, "mxfp4-w4a16", SMALL[0]), "nothing ran"
    result = check(lambda a, b: 1 / 0, "mxfp4-w4a16", SMALL[0])
    assert not result and isinstance(result.exception, ZeroDivisionError)
    assert "it raised ZeroDivisionError at line" in result.rows[0].note


def test_an_interrupt_ends_the_sweep_and_keeps_the_old_file(tmp_path):
    calls = []

    def interrupted(a, b):
        calls.append(1)
        if len(calls) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        return linear(a, b)

    (tmp_path / "rows.csv").write_text("precious")
    with pytest.raises(KeyboardInterrupt), pytest.warns(match="kept as rows.csv.old"):
        check(interrupted, "mxfp4-w4a16", SMALL, data="narrow", csv=tmp_path / "rows.csv")
    assert len(calls) == 3 and (tmp_path / "rows.csv.old").read_text() == "precious"
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_claim_of_invariance_is_tested():
    def by_count(a, b, invariant):
        assert invariant == 1
        order = torch.arange(a.shape[1], device=a.device).roll(len(a))
        return (a.float()[:, None, order] * dequantize(b)[:, order]).sum(2)

    result = check(by_count, "mxfp4-w4a16", (2, 16, 256), data="wide", options={"invariant": True})
    assert "it is not invariant" in result.rows[0].note


@pytest.mark.parametrize("protocol", ["stream", "single", "chained"])
def test_bench_times_it_on_prepared_weights_and_writes_the_commands_file(
    device, tmp_path, protocol
):
    def expand(b, bias):
        return dequantize(b).T, bias.float()

    def multiply(a, prepared):
        """On weights in f32"""
        return torch.addmm(prepared[1], a.float(), prepared[0])

    path = tmp_path / "rows.csv"
    settings = {"protocol": protocol, "prepare": expand, "csv": path, "device": device}
    shape = (2, 2048, 512) if protocol == "single" else (2, 1024, 512)
    if protocol != "single" and device == "cpu" and not os.environ.get("FP4LAB_LONG"):
        pytest.skip("it rotates through 64 MB; 'make check-long' runs it")
    result = bench(multiply, "nvfp4-w4a16", shape, name="peer_f32", seconds=0.001, **settings)
    assert result and result.rows[0].median_us > 0 and result.rows[0].repeatable, str(result)
    bench(multiply, "mxfp4-w4a16", shape, append=True, seconds=0.001, **settings)
    first, second = csv.DictReader(path.read_text().splitlines())
    assert first["variant"].endswith("/peer_f32") and second["variant"].endswith("/multiply")
    assert (first["protocol"], first["idea"]) == (protocol, "On weights in f32")
    assert subprocess.run([COMMAND, "diff", path, path], capture_output=True).returncode == 0


def test_one_that_is_less_accurate_keeps_its_time_and_a_wrong_one_does_not():
    def halves(a, b):
        parts = zip(a.float().chunk(2, 1), dequantize(b).chunk(2, 1), strict=True)
        return sum((x @ w.T).bfloat16() for x, w in parts)

    settings = {"protocol": "single", "seconds": 0.001, "device": "cpu"}
    own, other = bench(halves, "mxfp4-w4a16", SMALL[1], beside="*/auto", **settings).rows[::-1]
    assert own.verdict == "FAIL" and own.median_us > 0 and 1.1 < own.error < 3
    assert other.variant == "mxfp4-w4a16/cpu/auto" and other.median_us > 0
    result = bench(lambda a, b: linear(a, swapped(b)), "mxfp4-w4a16", SMALL[1], **settings)
    assert not result and result.rows[0].median_us is None


@pytest.mark.parametrize("recipe", ["mx-even", "nv-vllm"])
def test_a_quantizer_is_checked_and_timed(device, tmp_path, recipe):
    def own(x):
        return fp4lab.quantize(x, recipe)

    result = check(own, recipe, (3, 96), device=device, csv=tmp_path / "q.csv")
    assert result and len(result.rows) >= 8, str(result)
    assert f"\n{recipe}," in (tmp_path / "q.csv").read_text()
    if device == "cpu":
        (row,) = bench(own, recipe, (256, 512), device=device).rows
        assert row.verdict == "exact" and 0 < row.floor_us < row.median_us


def test_a_quantizer_by_another_rule_is_diagnosed():
    result = check(lambda x: fp4lab.quantize(x, "mx-floor"), "mx-even", (36, 288), data="normal")
    assert not result and result.cause == "scale-rule"
    assert "not mxfp4 [3, 96]" in str(
        check(lambda x: fp4lab.quantize(x.T[:32].T), "mx-even", (3, 96))
    )


@pytest.mark.parametrize(
    "settings, error, words",
    [
        ({"problem": "nope"}, ValueError, "nope"),
        ({"shapes": (1, 17, 32)}, ValueError, "multiple of 16"),
        ({"shapes": []}, ValueError, "empty"),
        ({"suite": "contest"}, ValueError, "none of these shapes"),
        ({"data": "nope"}, ValueError, "unknown data"),
        ({"options": {"top": 2}}, ValueError, "option 'top'"),
        ({"name": "7_mine"}, ValueError, "name"),
        ({"name": "auto"}, ValueError, "already"),
        ({"csv": "weights.npy"}, ValueError, "named as a .npy file"),
        ({"device": "tpu"}, ValueError, "device"),
        ({"protocol": "stream"}, TypeError, "only bench"),
        ({"problem": "mx-even", "data": "wide"}, ValueError, "unknown values"),
    ],
)
def test_bad_settings_are_refused_before_any_call(settings, error, words):
    with pytest.raises(error, match=words):
        check(lambda *operands: pytest.fail("called"), **{"problem": "mxfp4-w4a16", **settings})

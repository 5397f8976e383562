import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import as_bytes, bf16, normal, scattered

import fp4lab
from fp4lab import diagnose_moe, judge_moe, moe
from fp4lab._library import COMMAND

T, H, WIDTH, E, TOP = 6, 128, 64, 5, 2


def stack(rows, cols, recipe, seed):
    return fp4lab.quantize(normal(E, rows, cols, seed=seed) * 3 / cols**0.5, recipe)


def layer(activation="silu", recipe="mx-even"):
    weights, ids = torch.softmax(normal(T, E, seed=1).float(), -1).topk(TOP)
    rows = WIDTH if activation == "relu2" else 2 * WIDTH
    return (
        normal(T, H),
        ids,
        weights,
        stack(rows, H, recipe, 2),
        stack(H, WIDTH, recipe, 3),
        activation,
    )


OSS = {
    "interleaved": True,
    "gate_up_bias": normal(E, 2 * WIDTH, seed=4),
    "down_bias": normal(E, H, seed=5),
}

MODELS = {
    "GptOss": ("gpt_oss", "gpt-oss", OSS),
    "Mixtral": ("mixtral", "silu", {}),
    "DeepseekV4": ("deepseek_v4", "silu", {"limit": 4.0}),
    "NemotronH": ("nemotron_h", "relu2", {}),
}


def their_experts(name, gate_up, down):
    """In f32, which holds the weights exactly."""
    folder, activation, options = MODELS[name]
    module = pytest.importorskip(f"transformers.models.{folder}.modeling_{folder}")
    config = SimpleNamespace(
        **dict.fromkeys(["num_local_experts", "n_routed_experts"], E),
        **dict.fromkeys(["intermediate_size", "moe_intermediate_size"], WIDTH),
        **dict.fromkeys(["hidden_act", "mlp_hidden_act"], activation),
        hidden_size=H,
        moe_latent_size=None,
        swiglu_limit=options.get("limit"),
        _experts_implementation="eager",
    )
    experts = getattr(module, f"{name}Experts")(config).requires_grad_(False)
    first, second = fp4lab.dequantize(gate_up), fp4lab.dequantize(down)
    state = {"up_proj" if activation == "relu2" else "gate_up_proj": first, "down_proj": second}
    if name == "GptOss":
        state = {key: value.mT for key, value in state.items()}
        state |= {"gate_up_proj_bias": OSS["gate_up_bias"], "down_proj_bias": OSS["down_bias"]}
    experts.load_state_dict(state)
    return experts


class RoundsItsResult(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, values):
        return self.function(values).bfloat16().float()


@pytest.mark.parametrize("name", MODELS)
def test_transformers_experts_differ_only_in_what_they_round(name):
    _, activation, options = MODELS[name]
    x, ids, weights, gate_up, down, _ = given = layer(activation)
    experts = their_experts(name, gate_up, down)
    in_f32 = experts(x.float(), ids, weights)
    ours = moe(*given, **options, out_type="f32")
    assert (in_f32 - ours).norm() < 2**-8 * ours.norm()
    assert diagnose_moe(in_f32, *given, **options).finding == "h is not rounded to bf16."

    if name != "Mixtral":  # which has no function that makes h
        hook = "act_fn" if activation == "relu2" else "_apply_gate"
        original = getattr(experts, hook)
        experts.__dict__[hook] = RoundsItsResult(original)
        assert judge_moe(experts(x.float(), ids, weights).bfloat16(), *given, **options)
        del experts.__dict__[hook]

    in_bf16 = experts.bfloat16()(x, ids, weights.bfloat16())
    judgement = judge_moe(in_bf16, *given, **options)
    assert judgement.verdict == "FAIL" and 1.5 < judgement.error < 5
    assert diagnose_moe(in_bf16, *given, **options).cause == "narrow-partials"


def interleave(tensor):
    return tensor.view(torch.uint8).unflatten(1, (2, -1)).transpose(1, 2).flatten(1, 2)


def test_both_orders_agree_with_a_tensor_scale_for_gate_and_one_for_up():
    x, ids, weights, gate_up, down, _ = layer(recipe="nv-torchao")
    scales = torch.linspace(0.5, 3, 2 * E).reshape(E, 2)
    halves = fp4lab.Quantized(gate_up.data, gate_up.scales, scales, divides=True)
    mixed = fp4lab.Quantized(interleave(gate_up.data), interleave(gate_up.scales), scales, True)
    y = moe(x, ids, weights, halves, down)
    assert torch.equal(y, moe(x, ids, weights, mixed, down, interleaved=True))
    first, second = fp4lab.dequantize(halves).double(), fp4lab.dequantize(down).double()
    gate, up = torch.einsum("th,tjih->tji", x.double(), first[ids]).chunk(2, -1)
    h = (torch.nn.functional.silu(gate) * up).bfloat16().double()
    plain = torch.einsum("tj,tji,tjhi->th", weights.double(), h, second[ids])
    assert judge_moe(plain.bfloat16(), x, ids, weights, halves, down)


def test_arrays_strides_leading_dimensions_and_no_tokens_are_taken():
    x, ids, weights, gate_up, down, _ = layer()
    y = moe(x, ids, weights, gate_up, down)
    assert y.dtype == torch.bfloat16
    views = [scattered(each.reshape(2, 3, -1)) for each in (x, ids.int(), weights)]
    assert torch.equal(moe(*views, gate_up, down), y.reshape(2, 3, H))
    arrays = x.double().numpy(), ids.numpy(), weights.double().numpy()
    stacks = [(as_bytes(q.data), as_bytes(q.scales)) for q in (gate_up, down)]
    assert np.array_equal(moe(*arrays, *stacks), y.float().numpy())
    assert moe(x[:0], ids[:0], weights[:0], gate_up, down).shape == (0, H)
    assert not moe(x, torch.full_like(ids, -1), weights / 0, gate_up, down).any()


@pytest.mark.parametrize(
    ("place", "change", "words"),
    [
        (0, lambda x: x[:, :64], "H is 64 in x, but 128 in gate-up"),
        (0, lambda x: x.double() / 3, "x holds f64 values"),
        (1, lambda ids: ids + 2**32, "but ids are -1 or 0 to 4"),
        (1, lambda ids: ids.float(), "not int32 or int64"),
        (2, lambda weights: weights.T, r"\[T, H\], \[T, top\] and \[T, top\]"),
        (3, fp4lab.dequantize, "gate_up is a Tensor, not a Quantized"),
        (4, lambda q: (q.data[:4], q.scales[:4]), "down has 4 experts"),
        (4, lambda q: (q.data[0], q.scales[0]), "not a stack"),
        (5, lambda _: "relu2", "needs 64 for each of 5 experts"),
        (5, lambda _: "gelu", "unknown activation 'gelu'"),
    ],
)
def test_a_wrong_argument_is_named(place, change, words):
    given = list(layer())
    given[place] = change(given[place])
    with pytest.raises((ValueError, TypeError), match=words):
        moe(*given)


@pytest.fixture
def command(tmp_path):
    """`fp4lab moe` on a layer that is stored as gpt-oss's are."""
    save_file = pytest.importorskip("safetensors.torch").save_file
    x, ids, weights, gate_up, down, _ = layer()
    stored = {}
    for name, q in (("gate_up", gate_up), ("down", down)):
        stored[f"experts.{name}_proj_blocks"] = q.data.view(torch.uint8).unflatten(-1, (-1, 16))
        stored[f"experts.{name}_proj_scales"] = q.scales.view(torch.uint8)
        stored[f"experts.{name}_proj_bias"] = OSS[f"{name}_bias"]
    save_file(stored, tmp_path / "m.safetensors")
    for name, array in {"x": x.float(), "ids": ids, "weights": weights}.items():
        np.save(tmp_path / name, array.numpy())
    options = {f"--{name}": f"{name}.npy" for name in ("x", "ids", "weights")}
    for name in ("gate_up", "down"):
        option = f"--{name.replace('_', '-')}"
        options[option] = f"m.safetensors:experts.{name}_proj"
        options[f"{option}-bias"] = f"m.safetensors:experts.{name}_proj_bias"

    def run(*more, **changes):
        pairs = options | {f"--{key.replace('_', '-')}": value for key, value in changes.items()}
        arguments = [
            word for pair in ({"--activation": "gpt-oss"} | pairs).items() for word in pair
        ]
        return subprocess.run(
            [COMMAND, "moe", *arguments, *more], cwd=tmp_path, capture_output=True, text=True
        )

    return run


def test_the_command_reads_gpt_oss_as_stored_and_diagnoses(command, tmp_path):
    assert command("--interleaved", "-o", "y.npy").returncode == 0
    assert torch.equal(bf16(np.load(tmp_path / "y.npy")), moe(*layer("gpt-oss"), **OSS))
    np.save(tmp_path / "ids.npy", np.asfortranarray(np.load(tmp_path / "ids.npy").astype(">i4")))
    for more, status, cause in [
        (["--interleaved"], 0, "none"),
        ([], 1, "gate-layout"),
        (["--interleaved", "--limit", "inf"], 1, "activation"),
    ]:
        result = command(*more, "--got", "y.npy")
        assert (result.returncode, result.stdout.splitlines()[-1]) == (status, f"cause: {cause}")


def test_the_command_takes_no_tokens(command, tmp_path):
    for name in ("x", "ids", "weights"):
        np.save(tmp_path / name, np.load(tmp_path / f"{name}.npy")[:0])
    assert command("-o", "y.npy").returncode == 0
    assert np.load(tmp_path / "y.npy").shape == (0, H)


def test_the_command_names_bad_input_and_writes_nothing(command, tmp_path):
    np.save(tmp_path / "far.npy", np.full((T, TOP), 2**32))
    for changes, words in [
        ({"ids": "far.npy"}, "far.npy: token 0 has the id 4294967296"),
        ({"ids": "weights.npy"}, "not int32 or int64"),
        ({"weights": "x.npy"}, "a routing weight for each id"),
        ({"down": "x.npy"}, "not a quantized stack [E, H, I]"),
        ({"down_bias": "x.npy"}, "here floats [5, 128]"),
        ({"limit": "0"}, "not a number above 0"),
        ({"activation": "relu2"}, "needs 64 for each of 5 experts"),
        ({"got": "x.npy"}, "either -o or --got"),
    ]:
        result = command("-o", "y.npy", **changes)
        assert result.returncode == 2 and words in result.stderr, result.stderr
    assert command("-o", "ids.npy").returncode == 2
    assert not (tmp_path / "y.npy").exists()

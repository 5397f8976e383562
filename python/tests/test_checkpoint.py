import subprocess

import numpy as np
import pytest
import torch
from support import ROOT

import fp4lab
from fp4lab._checkpoint import Checkpoint
from fp4lab._library import COMMAND

SAMPLES = ROOT / "tests" / "files" / "samples"
SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 1, "vocab_size": 80}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2}


def run(*words):
    subprocess.run([COMMAND, *words], check=True, stdout=subprocess.DEVNULL)


def assert_as_the_command_reads(path, name, folder):
    run("dequantize", f"{path}:{name}", "-o", folder / "x.npy")
    values = fp4lab.dequantize(Checkpoint(path).quantized(name))
    assert np.array_equal(values, np.load(folder / "x.npy"))


@pytest.mark.parametrize(
    "path",
    [SAMPLES / "layers.safetensors", *sorted(SAMPLES.glob("producers/*.safetensors"))],
    ids=lambda path: path.stem,
)
def test_every_convention_reads_as_in_the_command(path, tmp_path):
    layers = Checkpoint(path).layers
    assert layers
    for name in layers:
        assert_as_the_command_reads(path, name, tmp_path)


def test_other_tensors_and_bad_names():
    checkpoint = Checkpoint(SAMPLES / "layers.safetensors")
    assert checkpoint.others == ["float.weight", "fp8.weight", "fp8.weight_scale"]
    assert checkpoint.array("float.weight")[0, 0] == 0xC1B4  # -22.5
    with pytest.raises(KeyError, match="no FP4 layer fp8"):
        checkpoint.quantized("fp8")
    with pytest.raises(ValueError, match="whole safetensors"):
        Checkpoint(SAMPLES / "layers.gguf")
    with pytest.raises(FileNotFoundError, match="no such file"):
        Checkpoint(SAMPLES / "absent.safetensors")


def save_model(folder, kind, shard="1GB", **settings):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("compressed_tensors")
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES, **HEADS, **settings)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder, max_shard_size=shard)
    return transformers


@pytest.mark.parametrize(
    ("recipe", "shard", "options"),
    [("nv-modelopt", "30KB", []), ("mx-even", "1GB", ["--include", "lm_head"])],
)
def test_transformers_loads_a_quantized_model(recipe, shard, options, tmp_path):
    transformers = save_model(tmp_path / "m", "llama", shard, tie_word_embeddings=True)
    run("quantize", tmp_path / "m", "--recipe", recipe, *options, "-o", tmp_path / "q")
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        tmp_path / "q", output_loading_info=True
    )
    assert not any(report.values())
    assert model(torch.arange(8)[None]).logits.isfinite().all()
    checkpoint = Checkpoint(tmp_path / "q")
    assert len(checkpoint.layers) == 7 + bool(options)
    for name in checkpoint.layers:
        ours = torch.from_numpy(fp4lab.dequantize(checkpoint.quantized(name)))
        theirs = model.get_submodule(name).weight.float()
        assert ((theirs - ours).abs() <= ours.abs() * 2**-8).all(), name  # it rounds to bf16


def test_experts_read_as_one_stack(tmp_path):
    save_model(tmp_path / "m", "mixtral", num_local_experts=3)
    run("quantize", tmp_path / "m", "--recipe", "nv-vllm", "-o", tmp_path / "q")
    checkpoint, layer = Checkpoint(tmp_path / "q"), "model.layers.0.block_sparse_moe"
    assert f"{layer}.gate.weight" in checkpoint.others
    stack = checkpoint.quantized(f"{layer}.experts.*.{{w1,w3}}")
    assert stack.shape == (3, 192, 64)
    assert np.array_equal(*stack.tensor_scales().T)
    for name in ("experts.*.{w1,w3}", "experts.*.w2", "experts.{0,2}.w1"):
        assert_as_the_command_reads(tmp_path / "q", f"{layer}.{name}", tmp_path)

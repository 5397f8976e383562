import shutil

import pytest
import torch
from made_up import (
    as_gpt_oss,
    as_modelopt,
    by_the_command,
    dequantized,
    edit,
    error,
    logits,
    save_bf16,
    tokens,
    transformers,
)

import fp4lab
from fp4lab import models
from fp4lab.models.__main__ import main

SMOL_WIDTHS = {
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "head_dim": 64,
    "num_hidden_layers": 1,
    "attention_bias": False,
}
CHECKPOINTS = {
    "gpt-oss": lambda to: as_gpt_oss(save_bf16(to, "gpt_oss")),
    "smol": lambda to: by_the_command(save_bf16(to, "llama", **SMOL_WIDTHS), "nv-modelopt"),
    "llama-shards": lambda to: by_the_command(
        save_bf16(to, "llama", "40KB"), "mx-even", "--include", "lm_head"
    ),
    "llama-modelopt": lambda to: as_modelopt(save_bf16(to, "llama")),
    "qwen-modelopt": lambda to: as_modelopt(save_bf16(to, "qwen3_moe")),
    "qwen-stacked": lambda to: by_the_command(
        save_bf16(to, "qwen3_5_moe_text", stacked=True), "mx-even", "--exclude", "layers.0.*"
    ),
    "mixtral": lambda to: by_the_command(save_bf16(to, "mixtral"), "nv-vllm"),
    "nemotron-modelopt": lambda to: as_modelopt(save_bf16(to, "nemotron_h")),
}


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    class Made(dict):
        def __missing__(self, name):
            self[name] = CHECKPOINTS[name](tmp_path_factory.mktemp(name) / "model")
            return self[name]

    return Made()


def assert_as_near_as_stock(folder, ids, device):
    model = models.load(folder, device=device)
    exact = logits(dequantized(folder, torch.float32), ids)
    stock = error(logits(dequantized(folder, torch.bfloat16, device), ids), exact)
    assert error(logits(model, ids), exact) < 1.1 * stock < 0.05  # 1.1 is for chance
    return model


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_logits_are_as_near_to_f32_as_stock_bf16s(checkpoints, name, device):
    model = assert_as_near_as_stock(checkpoints[name], tokens(4, 32), device)
    held = {tensor.data_ptr(): tensor.nbytes for tensor in model.state_dict().values()}
    stored = fp4lab.Checkpoint(checkpoints[name]).tensors.values()
    assert sum(held.values()) < 1.05 * sum(tensor.bytes for tensor in stored)
    assert {tensor.device.type for tensor in model.state_dict().values()} == {device}


@pytest.mark.download
def test_smollm2_itself(tmp_path, device, capsys):
    from huggingface_hub import snapshot_download

    files = ["*.json", "model.safetensors"]
    source = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files)
    folder = by_the_command(source, "nv-modelopt", output=tmp_path / "smol")
    # A prompt's tokens err together. Ours over stock's error scatters by 22% for one prompt, and so
    # from CPU to CPU. For 128 prompts it scatters by 3%.
    vocabulary = transformers.AutoConfig.from_pretrained(folder).vocab_size
    assert_as_near_as_stock(folder, tokens(128, 4, vocabulary=vocabulary), device)
    transformers.set_seed(0)
    assert main([str(folder), "What is the capital of France?", "--tokens", "12"]) == 0
    assert "Paris" in capsys.readouterr().out


def test_stock_transformers_loads_stacked_experts_once_they_are_quantized(tmp_path):
    pytest.importorskip("compressed_tensors")
    source, ids = save_bf16(tmp_path / "model", "qwen3_5_moe_text", stacked=True), tokens(2, 16)
    assert "model.layers.0.mlp.experts.down_proj" in fp4lab.Checkpoint(source).others
    folder = by_the_command(source, "mx-even")
    assert "model.layers.0.mlp.experts.3.up_proj" in fp4lab.Checkpoint(folder).layers
    stock = transformers.AutoModelForCausalLM.from_pretrained(folder)
    assert error(logits(models.load(folder, device="cpu"), ids), logits(stock, ids)) < 0.02


def test_gpt_oss_agrees_with_transformers_own_dequantization(checkpoints):
    folder, ids = checkpoints["gpt-oss"], tokens(2, 16)
    model = models.load(folder, device="cpu")
    # Loaded second, to show that nothing stays changed for other callers.
    stock = transformers.AutoModelForCausalLM.from_pretrained(
        folder, quantization_config=transformers.Mxfp4Config(dequantize=True), dtype=torch.bfloat16
    )
    assert type(model) is type(stock) and not model.training
    assert error(logits(model, ids), logits(stock, ids)) < 0.02


def assert_generates_what_it_predicts(model, **options):
    prompt = tokens(2, 5, device=model.device)
    made = model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        max_new_tokens=8,
        output_logits=True,
        return_dict_in_generate=True,
        **options,
    )
    expected = logits(model, made.sequences)[:, 4:-1]
    assert error(torch.stack(made.logits, 1).cpu(), expected) < 0.03


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("name", ["gpt-oss", "qwen-modelopt"])
def test_generate(checkpoints, name, cache, device):
    model = models.load(checkpoints[name], device=device)
    assert_generates_what_it_predicts(model, cache_implementation=cache, disable_compile=True)


def test_a_model_traces_as_one_graph(tmp_path):
    folder = as_modelopt(save_bf16(tmp_path, "qwen3_moe", num_hidden_layers=1))
    model, ids = models.load(folder, device="cpu"), tokens(1, 4)
    traced = torch.compile(model, backend="eager", fullgraph=True)
    assert torch.equal(logits(traced, ids), logits(model, ids))


@pytest.mark.card
@pytest.mark.parametrize("name", ["qwen-modelopt", "gpt-oss"])
def test_generate_under_cuda_graphs(checkpoints, name, monkeypatch):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda self: replays.append(replay(self)))
    torch.compiler.reset()
    # gpt-oss with its own window, which these tokens do not fill.
    folder = shutil.copytree(checkpoints[name], checkpoints[name].with_name("wide"))
    model = models.load(edit(folder, sliding_window=128), device="cuda")
    for _ in range(2):  # a sliding window's length can be part of a graph's key
        assert_generates_what_it_predicts(model, cache_implementation="static")
    assert replays


@pytest.mark.card
def test_loading_peaks_at_the_size_of_the_checkpoint(tmp_path):
    sizes = {"hidden_size": 1024, "intermediate_size": 1024, "num_local_experts": 8}
    folder = as_gpt_oss(save_bf16(tmp_path, "gpt_oss", **sizes))
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    models.load(folder, device="cuda")
    size = (folder / "model.safetensors").stat().st_size
    assert torch.cuda.max_memory_allocated() - before < 1.05 * size


def test_the_generation_config_is_kept_and_saving_is_refused(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints["llama-modelopt"], tmp_path / "model")
    transformers.GenerationConfig(eos_token_id=[7, 9]).save_pretrained(folder)
    model = models.load(folder, device="cpu")
    assert model.generation_config.eos_token_id == [7, 9]
    assert model.lm_head.weight is model.model.embed_tokens.weight
    with pytest.raises(ValueError, match="not serializable"):
        model.save_pretrained(tmp_path / "saved")


def test_the_command_prints_text_or_one_line(checkpoints, tmp_path, capsys):
    from tokenizers import Tokenizer, pre_tokenizers
    from tokenizers.models import WordLevel

    folder = shutil.copytree(checkpoints["llama-modelopt"], tmp_path / "model")
    words = Tokenizer(WordLevel({f"w{i}": i for i in range(128)}, "w0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    assert main([str(folder), "w3 w5", "--tokens", "4", "--device", "cpu"]) == 0
    made = models.load(folder, device="cpu").generate(torch.tensor([[3, 5]]), max_new_tokens=4)
    assert capsys.readouterr().out.split() == [f"w{i}" for i in made[0, 2:].tolist()]
    assert main([str(tmp_path), "w3"]) == 2
    assert capsys.readouterr().err.endswith("is not a model's folder: it has no config.json\n")


LAYER = "model.layers.0.self_attn.q_proj"
EXPERT = "model.layers.1.mlp.experts.2.up_proj"


def adding(**more):
    return lambda tensors: tensors.update(more)


def dropping(prefix):
    return lambda tensors: [tensors.pop(name) for name in list(tensors) if name.startswith(prefix)]


def renaming(old, new):
    def change(tensors):
        for name in [name for name in tensors if old in name]:
            tensors[name.replace(old, new)] = tensors.pop(name)

    return change


FP8 = torch.zeros(128, 64).to(torch.float8_e4m3fn)
REFUSALS = {
    "lm_head.weight is not served: it is F8_E4M3": {"tensors": adding(**{"lm_head.weight": FP8})},
    f"{LAYER}.*pre_quant_scale": {
        "tensors": adding(**{f"{LAYER}.pre_quant_scale": torch.ones(64)})
    },
    f"{EXPERT}.bias is not served": {"tensors": adding(**{f"{EXPERT}.bias": torch.ones(32)})},
    "quant_method fp_quant": {"quantization_config": {"quant_method": "fp_quant"}},
    "transform_config": {
        "quantization_config": {"quant_method": "compressed-tensors", "transform_config": {"a": 1}}
    },
    "layers.0.mlp.experts is not served: its activation": {"hidden_act": "gelu"},
    "self_attn.x_proj is not served: .* no such layer": {"tensors": renaming("q_proj", "x_proj")},
    r"experts.\*.\{gate_proj,up_proj\} is \[3, 64, 64\]": {"tensors": dropping(EXPERT)},
    r"k_proj is \[32, 64\] in FP4, .* \[64, 64\]": {"num_key_value_heads": 4},
    "lacks model.norm.weight": {"tensors": dropping("model.norm")},
}


@pytest.mark.parametrize("message", REFUSALS, ids=range(len(REFUSALS)))
def test_what_is_not_served_is_refused_by_name(checkpoints, message, tmp_path):
    folder = shutil.copytree(checkpoints["qwen-modelopt"], tmp_path / "model")
    with pytest.raises((fp4lab.UnsupportedError, ValueError), match=message):
        models.load(edit(folder, **REFUSALS[message]), device="cpu")


@pytest.mark.parametrize(
    ("kind", "settings", "layers", "message"),
    [
        ("llama", {}, "nothing", "has no FP4 layers"),
        ("llama", {}, "embed_tokens", "embed_tokens is not served: .* type is Embedding"),
        ("llama", {"intermediate_size": 40}, "up_proj", "up_proj is not served: it has 40 rows"),
        ("mixtral", {}, r"\.w2\.", "gate_up_proj and down_proj must both be in FP4"),
    ],
)
def test_layers_that_cannot_be_replaced_are_refused(tmp_path, kind, settings, layers, message):
    folder = as_modelopt(save_bf16(tmp_path, kind, **settings), layers)
    with pytest.raises((fp4lab.UnsupportedError, ValueError), match=message):
        models.load(folder, device="cpu")

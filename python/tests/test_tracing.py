import pytest
import torch
import torch._inductor.config
from support import normal
from test_gpumode import nvfp4_tuple
from test_ops_moe import Experts

import fp4lab
from fp4lab import ops
from fp4lab._fakes import FAKES
from fp4lab.gpumode import nvfp4_dual_gemm


def as_uint8(*tensors):
    """opcheck cannot compare tensors of float4_e2m1fn_x2."""
    return tuple(t if t is None else t.view(torch.uint8) for t in tensors)


def converted(device, recipe, n, k, seed=1):
    q = fp4lab.quantize(normal(n, k, seed=seed, device=device), recipe)
    return ops.convert_weights(q.data, q.scales, keep_plain=True)


def samples(device):
    x = normal(2, 3, 64, device=device)
    mx = as_uint8(*converted(device, "mx-even", 32, 64))
    nv = as_uint8(*converted(device, "nv-torchao", 32, 64))
    a, b = as_uint8(*ops.quantize(x, "nv-torchao")[:2]), (*nv[:2], nv[3])
    factors = torch.tensor([0.5, 3], device=device)
    *operands, c = nvfp4_tuple(3, 16, 64, 2, 2, device)[0]
    by_operand = as_uint8(*operands[0::3], *operands[1::3], *operands[2::3])
    packed = ops.pack(fp4lab.quantize(normal(32, 64, device=device), "nv-vllm"))
    layer = Experts(device, "nv-vllm", "silu", 3, 32, 64)
    stacks = (*layer.gate_up[:2], None, *layer.down[:2], layer.biases["down_bias"])
    return {
        "moe": [
            (x, *layer.route(2, 3, top=2), *stacks, True, 3, 32, True, 0, 7.0, False, True, False)
        ],
        "linear": [
            (x, packed.data, True, 32, packed.factors, True, x[0, 0, :32], False, False),
            (x[0, :0], packed.data, True, 32, None, False, None, True, True),
        ],
        "mxfp4_mm": [
            (x, *mx),
            (x[0], mx[0], None, *torch.ops.fp4lab.convert_weights(*mx[:2]), True),
        ],
        "nvfp4_gemm": [(*a, *b), (*a, *b, factors[1], torch.bfloat16)],
        "nvfp4_dual": [(*a, *b, *b), (*a, *b, *b, factors, torch.bfloat16, True)],
        "gpumode_nvfp4": [(c, *by_operand)],
        "convert_weights": [mx[:2], (nv[0][None], nv[1][None])],
        "quantize": [
            (x,),
            (x, "mx-floor", "aiter-scales"),
            (x, "nv-vllm", "blocked"),
            (x, "nv-modelopt", "plain", factors[0]),
        ],
    }


@pytest.mark.parametrize("name", FAKES)
def test_opcheck_passes(device, name):
    assert getattr(torch.ops.fp4lab, name).default.has_kernel_for_dispatch_key("CUDA")
    for arguments in samples(device)[name]:
        results = torch.library.opcheck(getattr(torch.ops.fp4lab, name).default, arguments)
        assert set(results.values()) == {"SUCCESS"}


class Layers(torch.nn.Module):
    def __init__(self, device):
        super().__init__()
        self.gate, self.up = (converted(device, "nv-torchao", 128, 64, seed) for seed in (1, 2))
        self.down = converted(device, "nv-torchao", 64, 128)
        self.down_scale = fp4lab.Quantized(*self.down[:2], 0.25)
        self.last = converted(device, "mx-even", 16, 64)
        self.first = ops.pack(fp4lab.quantize(normal(64, 64, device=device), "nv-vllm"))
        self.experts = Experts(device, "mx-even", "gpt-oss", 4, 32, 64)
        self.bias = normal(64, device=device)

    def forward(self, x):
        x = ops.linear(x * 2, self.first, self.bias, constant_weights=True)
        routing_weights, ids = x[:, :4].topk(2)
        x = self.experts(x, ids, routing_weights)
        data, scales, scale = ops.quantize(x, "nv-torchao-global")
        options = {"out_dtype": torch.bfloat16, "constant_weights": True}
        x = ops.nvfp4_dual(data, scales, self.gate, self.up, scale.expand(2), **options)
        q = ops.quantize(x, "nv-vllm")
        x = ops.nvfp4_gemm(*q[:2], self.down, ops.factor(q, self.down_scale), **options)
        return -ops.mxfp4_mm(x, self.last, constant_weights=True)


@pytest.fixture(autouse=True)
def nothing_compiled(tmp_path_factory, monkeypatch):
    # PyTorch's caches do not notice a changed fake kernel.
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "inductor"))
    torch.compiler.reset()
    # Probing for vector instructions, and their headers, would take most of a minute.
    with torch._inductor.config.patch(
        {"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False}
    ):
        yield


def test_a_model_compiles_whole_for_any_number_of_tokens(device):
    model = Layers(device)
    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    compiled(normal(3, 64, device=device))
    with torch.compiler.set_stance("fail_on_recompile"):
        for tokens in (5, 130):
            x = normal(tokens, 64, seed=tokens, device=device)
            assert torch.equal(compiled(x), model(x))


def test_a_compiled_custom_kernel_still_writes_c(device):
    data, _ = nvfp4_tuple(5, 16, 64, 2, 2, device)
    expected = nvfp4_dual_gemm.custom_kernel((*data[:-1], data[-1].clone()))
    torch.compile(nvfp4_dual_gemm.custom_kernel, fullgraph=True)(data)
    assert torch.equal(data[-1], expected)


@pytest.mark.card
def test_a_graph_replays_on_new_activations():
    model, x = Layers("cuda"), normal(5, 64, device="cuda")
    model(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = model(x)
    for seed in range(1, 4):
        x.copy_(normal(5, 64, seed=seed))
        graph.replay()
        assert torch.equal(y, model(x))


@pytest.mark.card
def test_the_compiler_can_make_its_own_graphs():
    model = Layers("cuda")
    compiled = torch.compile(model, fullgraph=True, mode="reduce-overhead")
    for seed in range(4):
        x = normal(5, 64, seed=seed, device="cuda")
        assert torch.equal(compiled(x), model(x))

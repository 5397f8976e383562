"""examples/peers, with Triton's interpreter and a stand-in for Humming."""

import importlib
import sys
from pathlib import Path

import pytest
import torch

import fp4lab
from fp4lab._function._devices import open_device

pytest.importorskip("triton")

HERE = Path(__file__).parent


@pytest.fixture
def peer(monkeypatch):
    monkeypatch.syspath_prepend(HERE / "stand_in")
    monkeypatch.syspath_prepend(HERE.parents[2] / "examples" / "peers")
    yield importlib.import_module
    for name in [name for name in sys.modules if name.startswith(("humming", "with_humming"))]:
        del sys.modules[name]


LAYERS = [
    ("mxfp4-moe", "5x32x64x3 top=2 activation=gpt-oss"),
    ("nvfp4-moe", "3x48x32x4 top=2 activation=silu limit=1"),
    ("nvfp4-moe", "2x16x48x4 top=3 activation=relu2"),
]


def assert_only_less_accurate(fn, prepare, problem, shape):
    settings = {"data": "outliers", "device": "cpu", "quiet": True}
    (row,) = fp4lab.check(fn, problem, shape, prepare=prepare, **settings).rows
    assert row.error is not None and row.error < 6, row.note


@pytest.mark.parametrize("problem, shape", LAYERS)
def test_the_layers_compute_their_problem(peer, monkeypatch, tmp_path, problem, shape):
    cublas, humming = peer("with_cublas"), peer("with_humming")
    assert_only_less_accurate(cublas.experts, cublas.expand_experts, problem, shape)
    (tmp_path / "suite.txt").write_text(f"{problem} {shape}\n")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with open_device("cpu", is_timed=False).on(None):
        peer("time_peer").call_once("humming", *fp4lab.suite(tmp_path / "suite.txt"), 0, True)
    assert_only_less_accurate(humming.experts, humming.repack_experts, problem, shape)
    assert_only_less_accurate(humming.grouped_experts, humming.repack_grouped, problem, shape)


def test_the_command_times_both_of_hummings_modes(peer, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    Path("suite.txt").write_text("mxfp4-w4a16 3x128x512\nnvfp4-w4a16 9x128x512\n")
    words = "humming --suite suite.txt --invariant 0,1 --protocol single --csv rows.csv"
    monkeypatch.setattr(sys, "argv", ["time_peer.py", *words.split()])
    with pytest.raises(SystemExit) as ending:
        peer("time_peer").main()
    assert not ending.value.code
    rows = Path("rows.csv").read_text()
    assert rows.count("/cpu/peer_humming,") == 4 and rows.count("invariant=1") == 2


@pytest.mark.parametrize("pairs, block", [(1, 8), (200, 16), (2100, 64), (2100, 1)])
def test_the_sort_pads_each_expert_to_whole_blocks(peer, device, pairs, block):
    ids = torch.randint(-1, 7, (pairs,), generator=torch.Generator().manual_seed(pairs)).int()
    with open_device(device, is_timed=False).on(None):
        made = peer("routing").sort(ids.to(device), 9, block)
    order, owners, starts, places = (tensor.cpu() for tensor in made)
    for expert in range(9):
        own, run = (ids == expert).nonzero()[:, 0], order[starts[expert] : starts[expert + 1]]
        assert sorted(run.tolist()) == own.tolist() + [pairs] * (-len(own) % block)
        assert (owners[starts[expert] // block : starts[expert + 1] // block] == expert).all()
        assert order[places[own]].tolist() == own.tolist()

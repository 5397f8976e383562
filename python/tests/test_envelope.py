"""A quick, seeded part of the study that calibrates the envelope."""

import importlib

import pytest
from support import ROOT


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments" / "studies" / "envelope")
    return importlib.import_module("study")


def test_no_honest_kernel_is_accused(study):
    assert study.try_honest(study.zoo.HONEST, study.DATA, 180) == 0


def test_a_factor_of_1_002_is_caught_on_every_kind_of_data(study):
    assert study.try_wrong(study.DATA, (64, 2048), (8, 32)) == 0

"""The choice of a device, on a pretended GPU."""

import pytest
import torch

import kgzl
from kgzl import api
from kgzl.ops import native
from kgzl.training import choose_device, devices
from tests.conftest import TINY

OLD_DRIVER = "CUDA driver version is insufficient for CUDA runtime version"
NO_IMAGE = "no kernel image is available for execution on the device"


def failing(cause):
    def fail(*_, **__):
        raise RuntimeError(f"{cause}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

    return fail


@pytest.fixture
def gpu(monkeypatch):
    """A GPU on which torch and the kernels work."""
    weight = torch.ones(1)
    monkeypatch.setattr(devices, "sees_gpu", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", lambda *_, **__: weight)


def test_a_working_gpu_is_the_default(gpu, caplog):
    assert choose_device(None).type == "cuda"
    assert not caplog.text


def test_a_machine_without_a_gpu_gets_the_cpu_without_a_word(caplog):
    assert choose_device(None).type == "cpu"
    assert not caplog.text


@pytest.mark.parametrize("cause", [OLD_DRIVER, NO_IMAGE])
def test_kernels_that_cannot_run_give_the_cpu_and_the_reason(gpu, monkeypatch, caplog, cause):
    monkeypatch.setattr(native.extension, "rank_bins", failing(cause))
    assert choose_device(None).type == "cpu"
    assert f"Using the CPU. kgzl's kernels cannot run on cuda ({cause})" in caplog.text
    with pytest.raises(ValueError, match=cause):
        choose_device("cuda")
    assert choose_device(None, needs_kernels=False).type == "cuda"


def test_a_card_that_torch_cannot_use_is_no_model_s_default(gpu, monkeypatch, caplog):
    monkeypatch.setattr(torch, "ones", failing(NO_IMAGE))
    assert choose_device(None, needs_kernels=False).type == "cpu"
    assert NO_IMAGE in caplog.text


@pytest.mark.parametrize("load", [api.load, api.load_on_leader])
def test_only_presa_asks_for_no_kernels(load, people, sample, presa_config, tmp_path, monkeypatch):
    asked = []

    def choose(_, needs_kernels=True):
        asked.append(needs_kernels)
        return torch.device("cpu")

    monkeypatch.setattr(api, "choose_device", choose)
    for name, data, config in ("presa", people, presa_config), ("sazrl", sample, TINY):
        kgzl.train(data, config, tmp_path / name, progress=False, epochs=1)
        load(tmp_path / name)
    assert asked == [False, False, True, True]

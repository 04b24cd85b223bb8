import os
from pathlib import Path

import pytest
import torch

import kgzl
from kgzl.optional_dgl import find_dgl
from kgzl.training import choose_device
from tests.tiny_text import TINY_PRESA, make_encoder, new_people

TINY = kgzl.SazrlConfig(entity_dim=32, feature_dim=8, hidden_dim=16, num_negatives=32, epochs=2)
TINY_PLUS = kgzl.SazrlPlusConfig(scorer_dim=8, episodes_per_step=4, episodes_per_epoch=24, epochs=2)

needs_dgl = pytest.mark.skipif(find_dgl() is None, reason="DGL is not installed")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and choose_device(None).type != "cuda":
        pytest.skip("there is no GPU, or this build has no CUDA kernels")


@pytest.fixture(autouse=True)
def cpu_by_default(request, monkeypatch):
    """Only tests marked `cuda` see a GPU, since others expect the CPU's exact repeatability."""
    if not request.node.get_closest_marker("cuda"):
        monkeypatch.setattr("kgzl.training.devices.sees_gpu", lambda: False)


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch, tmp_path):
    """No test reaches the network or the user's cache."""
    monkeypatch.setenv("KGZL_MIRROR", (tmp_path / "no-mirror").as_uri())
    monkeypatch.setenv("KGZL_CACHE", str(tmp_path / "cache"))


@pytest.fixture(params=[pytest.param("dgl", marks=needs_dgl), "torch"])
def backend(request, monkeypatch):
    monkeypatch.setenv("KGZL_BACKEND", request.param)


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def benchmark_data():
    if not os.environ.get("KGZL_DATA"):
        pytest.skip("KGZL_DATA is not set, so there is no benchmark data")
    return Path(os.environ["KGZL_DATA"])


@pytest.fixture(scope="session")
def nell(benchmark_data):
    return kgzl.load_dataset(benchmark_data / "nell-zs")


@pytest.fixture(scope="session")
def sample():
    return kgzl.load_dataset("sample")


@pytest.fixture(scope="session")
def model(sample):
    return kgzl.train(sample, TINY, device="cpu", progress=False)


@pytest.fixture(scope="session")
def plus(sample):
    return kgzl.pretrained(sample, device="cpu")


@pytest.fixture(scope="session")
def model_folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "sample"
    model.save(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def people():
    return new_people()


@pytest.fixture(scope="session")
def presa_config(tiny_encoder):
    return kgzl.PresaConfig(encoder=tiny_encoder, epochs=6, precision="float32", **TINY_PRESA)


@pytest.fixture(scope="session")
def presa(people, presa_config):
    return kgzl.train(people, presa_config, device="cpu", progress=False)


@pytest.fixture(scope="session")
def presa_folder(presa, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "people"
    presa.save(folder)
    return folder

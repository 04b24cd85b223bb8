"""What users do with a model beyond training and asking it, for each model on a GPU."""

import dataclasses

import pytest
import torch

import kgzl
from kgzl import report
from kgzl.ops import native
from kgzl.training import Checkpoints
from tests.conftest import TINY, TINY_PLUS
from tests.runs import crash_in_step, metrics, train

pytestmark = pytest.mark.cuda


@pytest.fixture(params=["sazrl-plus", "sazrl", "presa", "tuned presa"])
def case(request, sample, people, presa_config):
    presa = dataclasses.replace(presa_config, epochs=2)
    tuned = dataclasses.replace(presa, tuned_layers="all", neighbour_names=1, guided_weight=0.1)
    return {
        "sazrl-plus": (sample, TINY_PLUS),
        "sazrl": (sample, TINY),
        "presa": (people, presa),
        "tuned presa": (people, tuned),
    }[request.param]


def test_a_resumed_run_follows_an_unbroken_one(case, tmp_path, monkeypatch):
    monkeypatch.setattr(Checkpoints, "is_due", lambda *_, **__: True)
    train(*case, tmp_path / "unbroken")
    crash_in_step(4, *case, tmp_path / "broken")
    assert train(*case, tmp_path / "broken", resume=True).device.type == "cuda"
    unbroken, broken = (
        [epoch["loss"] for epoch in metrics(tmp_path / name)] for name in ("unbroken", "broken")
    )
    assert broken == pytest.approx(unbroken, rel=0.01)  # a GPU sums in no fixed order


def test_a_graph_without_splits_is_trained_asked_and_exported(case, tmp_path):
    data, config = case
    model = train(data.train, config, tmp_path / "model")
    on_cpu = kgzl.load(tmp_path / "model", "cpu")
    close = {"rtol": 1e-3, "atol": 1e-3}
    torch.testing.assert_close(model.entity_vectors(), on_cpu.entity_vectors(), **close)
    torch.testing.assert_close(model.relation_vectors(), on_cpu.relation_vectors(), **close)
    entities = model.graph.entities
    queries = [(entities[0], "lives in", None), (None, "new", entities[1])]
    assert len(model.predict_many(queries, top=3, candidates=entities[:20])) == 6
    model.export(tmp_path / "vectors")
    assert (tmp_path / "vectors" / "entities.parquet").is_file()


def test_evaluation_and_the_report_are_as_on_the_cpu(case, tmp_path):
    data, config = case
    model = train(data, config, tmp_path / "model")
    twins = model, kgzl.load(tmp_path / "model", "cpu")
    on_gpu, on_cpu = (kgzl.evaluate(twin, data, direction="both").mrr for twin in twins)
    assert on_gpu == pytest.approx(on_cpu, abs=0.01)
    assert "<svg" in report.write(tmp_path / "model", data, device="cuda").read_text()


def test_only_sazrl_leaves_the_gpu_in_a_build_without_kernels(
    presa_folder, model_folder, monkeypatch
):
    monkeypatch.setattr(native.extension, "has_cuda", False)
    assert kgzl.load(presa_folder).device.type == "cuda"
    assert kgzl.pretrained("sample").device.type == "cuda"
    assert kgzl.load(model_folder).device.type == "cpu"

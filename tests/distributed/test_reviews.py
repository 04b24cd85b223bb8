"""Confidences, `complete` and `audit` in two processes."""

import json

import pytest
import torch

from kgzl.cli import main
from tests.distributed import cases


@pytest.mark.parametrize("name", cases.REVIEWS)
def test_a_review_equals_that_of_one_process_and_is_printed_once(ranks, capsys, name):
    leader, other = (own["reviews"][name] for own in ranks)
    assert other == {"status": 0, "out": "", "err": ""}
    assert main([*cases.REVIEWS[name], "--json"]) == leader["status"] == 0
    alone = capsys.readouterr()
    assert len(leader["err"].splitlines()) == len(alone.err.splitlines()) == 2
    expected = json.loads(alone.out)
    assert len(expected) >= 5
    assert json.loads(leader["out"]) == [pytest.approx(row, abs=1e-4) for row in expected]


def test_only_rank_0_saves_a_review_and_both_refuse_to_replace_it(ranks, root):
    assert [own["saved review"]["status"] for own in ranks] == [0, 0]
    assert len((root / "machine-0" / "suspects.jsonl").read_text().splitlines()) == 5
    assert all("already exists" in own["saved again"]["err"] for own in ranks)


def test_a_process_without_work_gets_the_result_too(ranks):
    assert [own["lone reviews"] for own in ranks] == [cases.lone_reviews()] * 2


def test_pre_training_ends_with_the_same_weights_in_both(ranks):
    leader, other = (own["pretrained"] for own in ranks)
    torch.testing.assert_close(leader, other, rtol=0, atol=0)
    alone = cases.pretrained_weights()
    for name in ("confidence.first.weight", "confidence.correction.weight"):
        assert (leader[name] - alone[name]).abs().mean() < 1e-5


def test_training_adapts_the_confidence_alike_in_both(ranks, plus):
    leader, other = (own["runs"]["sazrl-plus"]["weights"][0] for own in ranks)
    name = "confidence.first.weight"
    assert torch.equal(leader[name], other[name])
    assert not torch.equal(leader[name], plus.to_saved().weights[name])

import json

import pytest
import torch
from sklearn.metrics import roc_auc_score

import kgzl
from kgzl.cli import main
from kgzl.evaluation import FrequencyBaseline, LinkBaseline, classification
from kgzl.evaluation.classification import area_under_roc, best_threshold
from kgzl.report import compare
from tests.test_evaluation import SCORES, TRAIN, MatrixScorer, by_tail


def folder_of(tmp_path, **splits):
    for split, rows in splits.items():
        lines = ("\t".join([*row[:3], *filter(None, [row[3:]])]) for row in rows)
        (tmp_path / f"{split}.tsv").write_text("\n".join(lines))
    return kgzl.load_dataset(tmp_path)


def test_thresholds_come_from_valid_alone(tmp_path):
    valid = ["arb1", "arf-1", "asc1", "asa-1", "bsd1"]
    test = ["crb1", "crf1", "csd1", "csa-1", "csx-1", "ctf1", "cta1"]
    data = folder_of(tmp_path, train=TRAIN, valid=valid, test=test)
    result = kgzl.classify(by_tail(data, SCORES), data)
    # t is not in valid, and x is unknown, so called false.
    assert result.thresholds == {"r": 8, "s": 2.5, "t": 2.5}
    assert result.per_relation == {"r": 0.5, "s": 1, "t": 0.5}
    assert (result.accuracy, result.triples) == (pytest.approx(5 / 7), 7)


@pytest.mark.parametrize("seed", range(20))
def test_no_threshold_is_better(seed):
    random = torch.Generator().manual_seed(seed)
    scores = torch.randint(5, (9,), generator=random).float()
    truths = torch.rand(9, generator=random) < seed / 19
    best = max(((scores > cut) == truths).sum() for cut in range(-1, 5))
    assert ((scores > best_threshold(scores, truths)) == truths).sum() == best


def test_a_split_without_false_triples_is_refused(tmp_path):
    data = folder_of(tmp_path, train=TRAIN, valid=["arb"], test=["arc1", "ard-1"])
    with pytest.raises(ValueError, match=r"valid split .* no triples labelled false"):
        kgzl.classify(by_tail(data, SCORES), data)


def test_the_commands_classify_where_there_are_false_triples(tmp_path, tiny_encoder, capsys):
    data = folder_of(tmp_path, train=TRAIN, valid=["aod1", "aox-1"], test=["coy1", "coz-1"])
    out, settings = str(tmp_path / "model"), ["--epochs", "1", "--set", f"encoder={tiny_encoder}"]
    assert main(["train", str(tmp_path), "--model", "presa", "--out", out, *settings]) == 0
    printed = capsys.readouterr()
    assert "valid accuracy" in printed.err
    assert "on 2 triples" in printed.out
    assert main(["evaluate", out, str(tmp_path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["accuracy"] == kgzl.classify(kgzl.load(out), data).accuracy
    assert main(["evaluate", out, str(tmp_path), "--json", "--direction", "tail"]) == 0
    assert json.loads(capsys.readouterr().out)["queries"] == 1


@pytest.mark.parametrize("seed", range(10))
def test_auc_is_scikit_learns(seed):
    random = torch.Generator().manual_seed(seed)
    scores = torch.randint(2 + 3 * seed, (40,), generator=random).double()
    truths = torch.randperm(40, generator=random) <= 4 * seed
    expected = roc_auc_score(truths, scores)
    scores[scores == 0] = -torch.inf  # as for unknown entities, which scikit-learn refuses
    assert area_under_roc(scores, truths) == pytest.approx(expected)


def test_auc_is_taken_within_relations(tmp_path):
    test = ["arb1", "arc1", "ard-1", "arf-1", "asc1", "asa-1", "ata1"]
    data = folder_of(tmp_path, train=TRAIN, valid=["arb1", "arf-1"], test=test)
    result = kgzl.classify(by_tail(data, SCORES), data)
    # In r, 9 beats 5 and 7, and 5 ties with 5. t has no false triple.
    assert result.auc_per_relation == {"r": 2.5 / 4, "s": 1}
    assert (result.auc, result.auc_triples) == (pytest.approx((2.5 + 2) / 6), 6)
    assert result.notices[-1].startswith("AUC leaves out 1 of the 7 triples")


def test_thresholds_that_decide_nothing_are_named(tmp_path):
    valid = ["arb1", "arf-1", "asc1", "atc-1", "auc-1"]
    test = ["crb1", "crf-1", "csa-1", "csx1", "ctb1", "cta-1", "cub1"]
    data = folder_of(tmp_path, train=TRAIN, valid=valid, test=test)
    result = kgzl.classify(by_tail(data, SCORES), data)
    assert (result.accepts_all, result.rejects_all) == (("s",), ("t", "u"))
    assert "accepts every triple of the relation 's', so" in result.notices[0]
    assert "rejects every triple of 2 relations ('t', 'u'), so" in result.notices[1]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(["erb1", "erd-1"], FrequencyBaseline), (["enf1", "enb-1"], LinkBaseline)],
)
def test_the_better_baseline_is_shown_everywhere(tmp_path, capsys, rows, expected):
    data = folder_of(tmp_path, train=["arb", "crb", "eof", "doa", "doc"], valid=rows, test=rows)
    assert main(["evaluate", str(tmp_path), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["baseline"] == {"name": expected.name, "accuracy": 1, "auc": 1}
    assert main(["evaluate", str(tmp_path)]) == 0
    assert f"{expected.name}  accuracy 1.000 on 2 triples, AUC 1.000" in capsys.readouterr().out
    assert main(["evaluate", str(tmp_path), "--json", "--direction", "tail"]) == 0
    ranked = json.loads(capsys.readouterr().out)["baseline"]
    assert (ranked["name"], ranked["mrr"]) == (expected.name, 1)
    comparison = compare(kgzl.pretrained(data), data)
    assert (comparison.baseline, comparison.metrics["AUC"]) == (expected.name, (printed["auc"], 1))


def test_a_split_without_any_auc_is_printed(tmp_path, capsys):
    rows = ["arb1", "asb-1"]
    folder_of(tmp_path, train=TRAIN, valid=rows, test=rows)
    assert main(["evaluate", str(tmp_path), "--per-relation"]) == 0
    printed = capsys.readouterr().out
    assert "on 2 triples, AUC -" in printed
    assert "The threshold accepts every triple of the relation 'r'" in printed
    assert "1.000       -  s  (rejects all)" in printed


@pytest.mark.parametrize(("at_once", "largest_call"), [(4, 2 * 2), (256, 6 * 2)])
def test_each_triple_gets_its_exact_score(monkeypatch, at_once, largest_call):
    monkeypatch.setattr(classification, "TRIPLES_AT_ONCE", at_once)
    graph = kgzl.KnowledgeGraph.from_labels(TRAIN)
    scorer = MatrixScorer(graph, 2**30 + torch.arange(36).view(6, 6).double())
    facts = [f"{head}r{tail}" for tail in "eb" for head in "fbdace"]
    scores = classification._score_graph(scorer, kgzl.KnowledgeGraph.from_labels([*facts, "xra"]))
    expected = [2**30 + 6 * "abcdef".index(h) + "abcdef".index(t) for h, _, t in facts]
    assert scores["r"].tolist() == [*expected, -torch.inf]
    assert scorer.largest_call == largest_call

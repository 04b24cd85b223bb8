import numpy as np
import pytest
import torch

import kgzl
from kgzl.cli import main
from kgzl.data import Dataset
from kgzl.evaluation import LinkBaseline
from kgzl.sazrl_plus.names import NameReader, likeness
from kgzl.sazrl_plus.scorer import LEADERS, Scorer
from kgzl.sazrl_plus.weights import SHIPPED_FOLDER
from tests.conftest import TINY_PLUS
from tests.sazrl.test_leaks import same_weights
from tests.sazrl_plus.families import families

CHAIN = [(f"n{i}", "next", f"n{i + 1}") for i in range(300)]


def all_scores(model, relation):
    return model.score_tails(model.graph.entities[:40], relation, model.graph.entities)


def test_the_shipped_weights_answer_without_training(plus, sample):
    ours, baseline = (
        kgzl.evaluate(scorer, sample, all_entities=True, examples=3).mrr
        for scorer in (plus, LinkBaseline(sample.train))
    )
    assert ours > baseline + 0.3
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.iterdir()) < 500_000


def test_commands_take_data_in_place_of_a_model(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{who} {i},{how},{whom} {i}"
        for i in range(9)
        for who, how, whom in (("a", "likes", "b"), ("b", "liked by", "a"))
    ]
    (tmp_path / "facts.csv").write_text("\n".join(["x,y,z", *rows[1:]]))
    query = ["--head", "a 0", "--relation", "likes", "--top", "1", "--columns", "x,y,z"]
    assert main(["predict", "facts.csv", *query, "--explain"]) == 0
    assert "from (b 0, liked by, a 0)" in capsys.readouterr().out
    assert main(["evaluate", "sample"]) == 0
    assert "sazrl-plus" in capsys.readouterr().out
    assert main(["report", "facts.csv", "--columns", "x,y,z"]) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["facts.csv", "report.html"]


@pytest.mark.parametrize("known", ["hide", "flag"])
@pytest.mark.parametrize("top", [5, LEADERS, LEADERS + 30])
@pytest.mark.parametrize("relation", ["works for", "lives in", "new"])
def test_the_best_answers_are_those_with_the_highest_scores(plus, relation, top, known):
    entities = plus.graph.entities
    for tail in entities[:60:7]:
        answers = plus.predict(tail=tail, relation=relation, top=top, known=known)
        scores = plus.score_heads([tail], relation, entities)[0]
        heads, tails = plus.graph.pairs(relation).T
        if known == "hide":
            scores[heads[tails == entities.index(tail)]] = -torch.inf
        assert [row.score for row in answers] == pytest.approx(scores.topk(top).values, abs=1e-4)
        found = scores[plus.find_entities([row.head for row in answers])]
        assert [row.score for row in answers] == pytest.approx(found, abs=1e-4)


def test_a_short_list_of_answers_needs_no_pass_over_the_entities(plus, monkeypatch):
    monkeypatch.setattr(Scorer, "score", None)
    assert len(plus.predict(head="Ashford", relation="never asked", explain=True)) == 10


def test_an_anchor_that_knows_every_favourite_still_gets_its_answers():
    facts = [("hub", "r", f"e{i}") for i in range(400)] + [
        (f"a{i}", "s", f"b{i}") for i in range(9)
    ]
    with pytest.warns(kgzl.DoubtfulQuery, match="no path"):
        answers = kgzl.pretrained(facts).predict(head="hub", relation="r")
    assert len(answers) == 10
    assert not any(row.known for row in answers)


@pytest.mark.parametrize("top", [2, 100])
def test_no_evidence_means_that_no_path_was_found(top):
    model = kgzl.pretrained(CHAIN)
    with pytest.warns(kgzl.DoubtfulQuery, match="no path was found"):
        model.predict(head="n0", relation="new", candidates=["n40", "n90"], top=top)
    assert not any(
        "evidence" in x for x in model.predict(head="n0", relation="new", top=top).notices
    )


def test_a_chains_neighbours_rank_first_after_training():
    model = kgzl.train(CHAIN, progress=False)
    answers = model.predict(head="n150", relation="new", top=4)
    assert {"n149", "n151"} <= {row.tail for row in answers}


def test_evaluation_answers_from_the_inference_graph(plus, sample):
    def renamed(graph):
        return kgzl.KnowledgeGraph.from_labels(
            [f"{x}!" for x in fact] for fact in graph.to_labels()
        )

    known, asked = renamed(sample.train), renamed(sample.split("test"))
    inductive = Dataset("inductive", {"train": sample.train, "inference": known, "test": asked})
    plain = Dataset("plain", {"train": known, "test": asked})
    expected = kgzl.evaluate(kgzl.pretrained(plain), plain)
    assert kgzl.evaluate(plus, inductive).overall() == expected.overall()
    assert expected.mrr > 0.1


def test_scores_do_not_depend_on_the_number_of_threads(sample, set_threads):
    found = []
    for threads in (1, 2):
        set_threads(threads)
        found.append(all_scores(kgzl.pretrained(sample), "works for"))
    np.testing.assert_allclose(*found, atol=1e-4)


@pytest.mark.parametrize(
    "facts",
    [["arb"], ["ara"], ["arb", "brc", "cra"], ["arb", "csd"], ["arb", "asb", "bta", "ara"]],
    ids=["one fact", "one loop", "one relation", "nothing shared", "all shared"],
)
def test_the_smallest_graphs(facts):
    model = kgzl.train(kgzl.KnowledgeGraph.from_labels(facts), progress=False)
    for relation in ("r", "new"):
        assert all_scores(model, relation).isfinite().all()
        assert model.score_heads(["a"], relation, ["a"], [("a", "a")]).isfinite().all()
    assert model.score_tails([], "r", ["a"]).shape == (0, 1)
    assert model.score_tails(["a"], "r", []).shape == (1, 0)


def test_saving_and_exporting(plus, tmp_path):
    plus.save(tmp_path / "model")
    loaded = kgzl.load(tmp_path / "model")
    for relation in ("works for", "new"):
        assert torch.equal(all_scores(loaded, relation), all_scores(plus, relation))
    assert loaded.entity_vectors().shape == (len(plus.graph.entities), plus.config.scorer_dim // 4)
    assert len(loaded.relation_vectors().unique(dim=0)) == len(plus.graph.relations)


def test_names_add_to_an_unchanged_structure(sample, tiny_encoder, tmp_path):
    options = {"epochs": 1, "progress": False}
    plain = kgzl.train(sample, TINY_PLUS, **options)
    kgzl.train(sample, TINY_PLUS, tmp_path, use_names=True, encoder=tiny_encoder, **options)
    named = kgzl.load(tmp_path)
    assert not torch.equal(all_scores(named, "votes in"), all_scores(named, "trusts"))
    assert torch.equal(all_scores(plain, "votes in"), all_scores(plain, "trusts"))
    named.network.name_weights.data.zero_()
    assert same_weights(named, plain)


@pytest.mark.parametrize(
    "label",
    ["works for", "works_for", "worksFor", "ex:worksfor", "http://example.org/terms#WorksFor"],
)
def test_labels_are_read_as_words(tiny_encoder, label):
    assert NameReader.open(tiny_encoder).words(label) == ["works", "for"]


def test_likeness_knows_which_half_is_the_answer():
    person, town, whole = torch.eye(3)
    seen = torch.stack([torch.stack([whole, person, town]), -torch.stack([whole, person, town])])
    tails, heads = (likeness(seen[0], seen, 2, missing)[:2, 1] for missing in ("tail", "head"))
    assert tails.tolist() == pytest.approx([2, 0])
    assert heads.tolist() == pytest.approx([0, 2])
    assert not likeness(seen[0], seen, 0, "tail")[:2].any()


def test_names_are_learned_even_where_adapting_cannot_be_checked(tiny_encoder):
    graph, options = families(12)[0], {"use_names": True, "encoder": tiny_encoder}
    model = kgzl.train(graph, progress=False, **options)
    assert not torch.equal(all_scores(model, "works in"), all_scores(model, "born in"))
    with pytest.raises(ValueError, match="cannot read names"):
        kgzl.pretrained(graph, **options)


def test_the_sparse_pooling_of_answering_equals_the_dense_one_of_training():
    model = kgzl.pretrained("sample")
    evidence, _ = model.index.profile(0, 160).gather(np.arange(40), (64, 32), 3e-4)
    assert evidence.hits.any()
    dense = model.network(evidence).shortlist
    assert dense.requires_grad
    with torch.no_grad():
        torch.testing.assert_close(model.network(evidence).shortlist, dense, atol=1e-4, rtol=1e-4)

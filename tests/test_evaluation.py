import numpy as np
import pytest
import torch

from kgzl import KnowledgeGraph, classify, evaluate
from kgzl.data import Dataset
from kgzl.evaluation import (
    DegreeBaseline,
    Evaluator,
    FrequencyBaseline,
    LinkBaseline,
    best_baseline,
    ranking,
)


class MatrixScorer:
    """Scores (head, any relation, tail) as matrix[head, tail]."""

    def __init__(self, graph, matrix):
        self.graph, self.matrix, self.largest_call = graph, matrix, 0

    def score_ids(self, anchors, relation, candidates, missing):
        scores = (self.matrix if missing == "tail" else self.matrix.T)[anchors]
        scores = scores if candidates is None else scores[:, candidates]
        self.largest_call = max(self.largest_call, scores.numel())
        return scores


def dataset(pools=None, **splits):
    parts = {name: KnowledgeGraph.from_labels(facts) for name, facts in splits.items()}
    rows = [{"relation": r, "entity": e} for r, pool in (pools or {}).items() for e in pool]
    return Dataset("toy", {**parts, "candidates": rows})


def by_tail(data, scores):
    return MatrixScorer(data.train, torch.tensor(scores).expand(len(scores), -1))


TRAIN = ["aob", "cod", "eof"]  # each letter is a label
SCORES = [0.0, 9.0, 5.0, 5.0, 5.0, 7.0]  # of a .. f


def test_by_hand():
    data = dataset(train=TRAIN, valid=["arf"], test=["arc", "arb", "bsa"])
    result = evaluate(by_tail(data, SCORES), data)
    # (a, r, c): b and f are filtered, and d and e tie with it. (a, r, b) is first; (b, s, a), last.
    assert result.mrr == pytest.approx((1 / 2 + 1 + 1 / 6) / 3)
    assert result.mean_rank == 3
    assert result.hits == pytest.approx({1: 1 / 3, 3: 2 / 3, 5: 2 / 3, 10: 1})
    assert {name: part.mean_rank for name, part in result.per_relation.items()} == {
        "r": 1.5,
        "s": 6,
    }
    assert result.to_dict()["protocol"]["summary"] == (
        "toy, test split, tail queries among all entities, filtered by train + valid + test, "
        "mean rank for ties"
    )


def test_a_constant_scorer_gets_the_middle_rank():
    data = dataset(train=TRAIN, test=["arb"])
    assert evaluate(by_tail(data, [1.0] * 6), data).mean_rank == 3.5


def test_an_answer_outside_the_pool_rivals_no_other_query():
    data = dataset(train=TRAIN, test=["arc", "drb"], pools={"r": "cff"})
    result = evaluate(by_tail(data, SCORES), data)
    assert (result.mean_rank, result.protocol.candidates) == ((2 + 1) / 2, "candidate pools")
    assert evaluate(by_tail(data, SCORES), data, all_entities=True).mean_rank == (4 + 1) / 2


def test_entities_that_the_model_lacks_are_counted_not_dropped():
    data = dataset(train=TRAIN, test=["arb", "asx", "xta"])
    result = evaluate(by_tail(data, SCORES), data)
    assert [part.mean_rank for part in result.per_relation.values()] == [1, 7, 3.5]
    assert "2 queries have an entity that the model lacks" in str(result.protocol)
    with pytest.raises(ValueError, match="Every test triple"):
        evaluate(by_tail(data, SCORES), dataset(train=TRAIN, test=["xry"]))


def test_nan_is_an_error():
    data = dataset(train=TRAIN, test=["arb"])
    with pytest.raises(ValueError, match="NaN"):
        evaluate(by_tail(data, [*SCORES[:5], torch.nan]), data)


@pytest.mark.parametrize("max_scores", [30, 100, 10_000])
@pytest.mark.parametrize("direction", ["tail", "head"])
def test_matches_a_plain_loop_within_its_memory_bound(monkeypatch, max_scores, direction):
    monkeypatch.setattr(ranking, "MAX_SCORES", max_scores)
    monkeypatch.setattr(ranking, "FEWEST_ANCHORS", 1)
    rng = np.random.default_rng(0)
    facts = sorted(
        {(f"e{h}", f"r{r}", f"e{t}") for h, r, t in rng.integers([30, 3, 30], size=(600, 3))}
    )
    data = dataset(train=facts[::3], valid=facts[1::3], test=facts[2::3])
    matrix = torch.tensor(rng.integers(6, size=(30, 30))).float()
    ids, ranks = data.train.entity_ids, []
    for h, r, t in facts[2::3]:
        swapped = [(h, r, e) if direction == "tail" else (e, r, t) for e in ids]
        rivals = [matrix[ids[a], ids[b]].item() for a, r, b in swapped if (a, r, b) not in facts]
        own = matrix[ids[h], ids[t]].item()
        ranks.append(1 + sum(s > own for s in rivals) + rivals.count(own) / 2)
    scorer = MatrixScorer(data.train, matrix)
    result = evaluate(scorer, data, direction=direction)
    assert (result.mrr, result.mean_rank) == pytest.approx(
        (np.mean(1 / np.array(ranks)), np.mean(ranks))
    )
    assert scorer.largest_call <= max_scores


def test_both_directions_ignore_the_pools():
    data = dataset(train=TRAIN, test=["arb"], pools={"r": "b"})
    result = evaluate(by_tail(data, SCORES), data, direction="both")
    assert (result.queries, result.mean_rank) == (2, (1 + 3.5) / 2)
    assert result.protocol.candidates == "all entities"


@pytest.mark.parametrize(
    ("baseline", "valid", "test", "hits_at_10"),
    [(DegreeBaseline, 0.080, 0.082, 0.152), (LinkBaseline, 0.423, 0.290, 0.389)],
)
def test_baselines_on_nell(nell, baseline, valid, test, hits_at_10):
    scorer = baseline(nell.train)
    result = evaluate(scorer, nell)
    figures = evaluate(scorer, nell, "valid").mrr, result.mrr, result.hits[10]
    assert figures == pytest.approx((valid, test, hits_at_10), abs=5e-4)


def test_results_by_direction_category_and_novelty():
    train = ["apb", "cpd", "aqb", "aqc", "aqd", "brf", "crf", "asb", "asc", "dsb", "dsc", "eof"]
    data = dataset(train=train, test=["epa", "aqe", "drf", "esb"])
    graph = KnowledgeGraph([*"abcdef"], data.train.relations, data.train.triples[:0])
    facts = [f for f in train if "e" not in f]
    ids = [["abcdef".index(h), graph.relation_ids[r], "abcdef".index(t)] for h, r, t in facts]
    graph = KnowledgeGraph(graph.entities, graph.relations, torch.tensor(ids))
    scorer = MatrixScorer(graph, torch.tensor(SCORES).expand(6, -1))
    result = evaluate(scorer, data, direction="both")

    # Tail ranks are 6, 2, 2 and 1. A tail's heads all tie, among 6, 6, 4 and 4 candidates.
    def ranks(groups):
        return {name: (part.queries, part.mean_rank) for name, part in groups.items()}

    assert ranks(result.per_direction) == {"tail": (4, 11 / 4), "head": (4, 12 / 4)}
    assert ranks(result.per_category) == {
        "1-1": (2, 4.75),
        "1-n": (2, 2.75),
        "n-1": (2, 2.25),
        "n-n": (2, 1.75),
    }
    assert ranks(result.per_novelty) == {"new": (6, 18.5 / 6), "seen": (2, 2.25)}


def test_entities_that_are_new_in_test_are_no_rivals_in_validation():
    data = dataset(train=["aob"], valid=["arc"], test=["asd"])
    graph = KnowledgeGraph([*"abcd"], ["o"], data.train.triples)
    scorer = MatrixScorer(graph, torch.tensor([0.0, 1.0, 2.0, 3.0]).expand(4, -1))
    result = evaluate(scorer, data, "valid")
    assert (result.mean_rank, result.protocol.candidates) == (1, "the entities of train and valid")
    assert evaluate(scorer, data, "valid", all_entities=True).mean_rank == 2
    assert evaluate(scorer, data).protocol.candidates == "all entities"


def test_a_sample_of_a_split_is_still_filtered_by_all_of_it():
    data = dataset(train=TRAIN, valid=["arb", "arf", "arc", "ard", "are"])
    result = Evaluator(data.train, data, "valid", at_most=2)(by_tail(data, SCORES))
    assert (result.queries, result.mrr) == (2, 1)
    assert str(result.protocol).endswith("2 of its triples")


def test_training_facts_never_pass_as_held_out(model):
    facts = model.graph.to_labels()
    test = [*facts[:3], (facts[0][0], "new", facts[0][2]), ("nobody", *facts[0][1:])]
    leaky = Dataset("leaky", {"train": facts[3:], "test": test})
    protocol = evaluate(model, leaky).protocol
    assert protocol.trained_on == 3
    assert "not held out: the model was trained on 3 of the split's triples" in str(protocol)
    assert "held out" not in str(evaluate(model, "sample").protocol)

    labelled = [*((*fact, 1) for fact in test), (facts[0][2], facts[0][1], facts[0][0], -1)]
    leaky = Dataset("leaky", {"train": facts[3:], "valid": labelled, "test": labelled})
    assert "trained on 3 of" in classify(model, leaky).protocol


def order_of(scorer, relation, missing):
    """The entities from best to worst, with those that tie in one string."""
    scores = scorer.score_ids(torch.tensor([0]), relation, None, missing)[0].tolist()
    labelled = sorted(zip(scorer.graph.entities, scores, strict=True))
    levels = sorted(set(scores), reverse=True)
    return ["".join(label for label, score in labelled if score == level) for level in levels]


def test_answer_frequency_by_hand():
    # The degrees are a 2, b 2, c 3, d 4, e 2 and f 1.
    graph = KnowledgeGraph.from_labels(["arb", "crb", "cre", "dsa", "dsc", "dse", "dsf"])
    baseline = FrequencyBaseline(graph)
    assert order_of(baseline, "r", "tail") == ["b", "e", "d", "c", "a", "f"]
    assert order_of(baseline, "r", "head") == ["c", "a", "d", "be", "f"]
    # (c, e) is a fact already, and (a, f) is given twice: neither counts again.
    informed = baseline.with_examples("r", graph.find_entities(list("ceafaf")).view(-1, 2))
    assert order_of(informed, "r", "tail") == ["b", "e", "f", "d", "c", "a"]
    assert order_of(informed, "new", "tail") == ["d", "c", "abe", "f"]
    assert order_of(baseline, "r", "tail")[-1] == "f"
    some = baseline.score_ids(torch.tensor([0, 1]), "r", graph.find_entities(["e", "b"]), "tail")
    assert some.tolist() == [[7 + 2, 2 * 7 + 2]] * 2


@pytest.mark.parametrize(
    ("test", "examples", "expected"),
    [
        (["erb"], 0, FrequencyBaseline),  # b is r's usual tail, and e has no link to it
        (["enf"], 0, LinkBaseline),  # e and f are linked, and n is new
        (["anf", "cnf", "bnf"], 1, FrequencyBaseline),  # only the example points to f
        (["arb"], 0, LinkBaseline),  # both are right
    ],
)
def test_the_better_baseline_is_chosen_on_the_same_queries(test, examples, expected):
    data = dataset(train=["arb", "crb", "eof"], test=test)
    name, result = best_baseline(data.train, Evaluator(data.train, data, examples=examples))
    assert (name, result.mrr, result.queries) == (expected.name, 1, len(test) - examples)

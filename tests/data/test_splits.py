import hashlib
import random

import numpy as np
import pytest

import kgzl
from kgzl import KnowledgeGraph
from kgzl.cli import main
from kgzl.data.merging import row_keys
from kgzl.data.splits import split_graph


def random_facts(seed):
    """From dense to so sparse that many entities have one triple. Some are loops."""
    draw, size = random.Random(seed), 20 + 25 * seed
    entity = lambda: f"e{int(size * draw.random() ** 2)}"  # noqa: E731
    return list({(entity(), f"r{draw.randrange(20)}", entity()): None for _ in range(300)})


def parts_of(facts, by, **options):
    parts = split_graph(KnowledgeGraph.from_labels(facts), by, **options)
    return {name: set(graph.to_labels()) for name, graph in parts.items()}


def entities(facts):
    return {end for head, _, tail in facts for end in (head, tail)}


def relations(facts):
    return {relation for _, relation, _ in facts}


@pytest.mark.parametrize("seed", range(7))
@pytest.mark.parametrize("by", ["relation", "entity", "triple"])
def test_guarantees(by, seed):
    facts = random_facts(seed)
    parts = parts_of(facts, by, valid=3, test=4, seed=seed)
    assert sorted(fact for part in parts.values() for fact in part) == sorted(facts)
    train, valid, test = parts["train"], parts["valid"], parts["test"]
    if by == "relation":
        assert [len(relations(part)) for part in (train, valid, test)] == [13, 3, 4]
        assert len(relations(train | valid | test)) == 20
        assert entities(valid | test) <= entities(train)
        assert not any(entities([fact]) <= entities(train) for fact in parts.get("left_out", ()))
        return
    assert "left_out" not in parts
    assert relations(facts) == relations(train)
    if by == "triple":
        assert (len(valid), len(test), entities(train)) == (3, 4, entities(facts))
        return
    for part, earlier, count in ((valid, train, 3), (test, train | valid, 4)):
        new = entities(part) - entities(earlier)
        assert len(new) == count
        assert all(entities([fact]) & new for fact in part)


@pytest.mark.parametrize("by", ["relation", "entity", "triple"])
def test_a_split_depends_on_the_seed_and_not_on_the_order_of_rows(by):
    facts = random_facts(1)
    assert parts_of(facts, by) == parts_of(facts[::-1], by) != parts_of(facts, by, seed=2**40)


def test_relations_that_lose_no_triple_are_held_out_first():
    facts = [("a", r, "b") for r in "pq"] + [("a", "lossy", "b"), ("a", "lossy", "c")]
    for seed in range(5):
        assert "left_out" not in parts_of(facts, "relation", valid=1, test=1, seed=seed)


@pytest.mark.parametrize("by", ["relation", "entity", "triple"])
def test_what_is_said_to_be_feasible_is(by):
    facts = random_facts(7)
    with pytest.raises(ValueError, match=r"Only \d+ of the") as refusal:
        parts_of(facts, by, valid=0.01, test=0.98)
    most = int(str(refusal.value).split()[1])
    assert "valid" in parts_of(facts, by, valid=1, test=most - 1)
    with pytest.raises(ValueError, match=f"add up to {most} at most"):
        parts_of(facts, by, valid=1, test=most)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "row"}, "by must be"),
        ({"valid": 1.5}, "share below 1 or a whole number"),
        ({"test": float("nan")}, "share below 1 or a whole number"),
        ({"valid": 0, "test": 0}, "both be 0"),
        ({"seed": -1}, "seed must be"),
        ({}, "Only 0 of the 2 triples"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        parts_of([("a", "r", "b"), ("c", "r", "d")], **{"by": "triple", **options})


def test_row_keys_do_not_overflow():
    rows = np.array([[2**40, 2**30, 5], [0, 2**30, 2**40], [2**40, 2**30, 5], [2**40, 0, 6]])
    assert np.unique(row_keys(rows), return_inverse=True)[1].tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("odd", ["007", "tab\tinside", "two\nlines", '"quoted"', "head", "née, à"])
def test_a_written_split_reads_back_the_same(tmp_path, odd):
    names = {"e0": odd, "e1": "tail", "r0": "relation"}
    facts = [tuple(names.get(label, label) for label in fact) for fact in random_facts(0)]
    made = kgzl.split([*facts, (odd, "relation", "tail")], "triple", tmp_path / "data").dataset
    read = kgzl.load_dataset(tmp_path / "data")
    for name in ("train", "valid", "test"):
        assert read.split(name).to_labels() == made.split(name).to_labels()


def test_the_command_joins_the_splits_and_keeps_the_text(sample, tmp_path, capsys):
    command = ["split", "sample", "--by", "entity", "--test", "5", "--out", str(tmp_path / "data")]
    assert main(command) == 0
    made = kgzl.load_dataset(tmp_path / "data")
    assert f"test: {len(made.split('test'))} triples" in capsys.readouterr().out
    assert sum(len(made.split(name)) for name in made.splits) == 1480 + 143 + 239
    assert made.entity_texts == sample.entity_texts
    assert main(command) == 1
    assert "already exists" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "counted", "sizes", "digest"),
    [
        ("fb15k-zs", "relations", [191, 23, 21], "f2a0e72fbf40"),
        ("humanwiki-trans", "triples", [92_821, 6_045, 6_044], "adb5e94fed2a"),
    ],
)
def test_regenerated_sets_never_change(benchmark_data, name, counted, sizes, digest):
    data = kgzl.load_dataset(name)
    assert "regenerated" in data.name
    assert [len(getattr(data.split(split), counted)) for split in data.splits] == sizes
    held_out = [sorted(data.split(split).to_labels()) for split in ("valid", "test")]
    assert hashlib.sha256(repr(held_out).encode()).hexdigest()[:12] == digest
    assert data.entity_texts


def test_a_part_that_starts_with_a_lone_fact_reads_back(tmp_path):
    facts = [("a", "r", "b"), *((f"c{n % 4}", "s", f"d{n % 3}") for n in range(12))]
    graph = kgzl.KnowledgeGraph.from_labels(facts)
    made = kgzl.split(graph, "triple", tmp_path / "data", valid=0, test=0.1)
    assert made.dataset.train.to_labels()[0] == facts[0]
    assert kgzl.load_dataset(tmp_path / "data").train.to_labels() == made.dataset.train.to_labels()

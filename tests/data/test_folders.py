"""Folders as other tools lay them out."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kgzl
from kgzl import load_dataset
from kgzl.data import EntityText

FACTS = [("New York", "007", "Paris, TX"), ("Paris, TX", "near", '"5 prime')]
TSV = "".join("\t".join(fact) + "\n" for fact in FACTS)
OPENKE = {
    "entity2id.txt": '3\nParis, TX\t1\nNew York\t0\n"5 prime\t2\n',
    "relation2id.txt": "2\r\n007 1\r\nnear 0\r\n",
    "train2id.txt": "2\n0 1 1\n1 2 0\n",
    "test2id.txt": "1\n2\t0\t0\n\n",
    "type_constrain.txt": "2\n",
}


@pytest.fixture
def folder(write, tmp_path):
    def folder(files):
        for name, content in files.items():
            write(content, name)
        return load_dataset(tmp_path)

    return folder


def table(facts):
    return pa.table([*zip(*facts, strict=True)], names=["head", "relation", "tail"])


def test_openke(folder, tmp_path):
    data = folder(OPENKE)
    assert data.train.to_labels() == FACTS
    assert data.split("test").to_labels() == [('"5 prime', "near", "New York")]
    assert load_dataset(tmp_path / "train2id.txt").train.to_labels() == FACTS
    assert folder({"train2id.txt": "0 1 1\n1 2 0"}).train.to_labels() == FACTS
    assert folder({"train.txt": "a r b"}).train.to_labels() == [("a", "r", "b")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("train2id.txt", "2\n0 1 1\n\n1 2 2\n", "line 4: relation2id.txt has no id '2'"),
        ("train2id.txt", "2\n0 1 1\n1 2 0 5\n", "line 3: expected the ids of"),
        ("entity2id.txt", "2\na 0\na 1\n", "line 3: this label or id is already paired"),
        ("entity2id.txt", "2\n0 a\n", "line 2: expected a label and then its id"),
    ],
)
def test_a_broken_openke_folder(folder, name, content, message):
    with pytest.raises(ValueError, match=f"{name}, {message}"):
        _ = folder(OPENKE | {name: content}).train


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("entities.txt", 'New York\nParis, TX\n"5 prime\n'),
        ("entities.txt", '3\n0\tNew York\n1\tParis, TX\n2\t"5 prime\n'),
        ("entities.txt", "New York 0\nParis, TX 1\n"),
        ("entities.csv", 'New York,0\n"Paris, TX",1\n'),
        ("entities.json", '{"New York": 0, "Paris, TX": 1}'),
        ("entities.json", '["New York", "Paris, TX"]'),
        ("relations.txt", "007\nnear\n"),
        ("relations.tsv", "0\t007\n1\tnear\n"),
    ],
)
def test_a_bare_list_or_a_numbering_gives_no_text(folder, name, content):
    data = folder({"train.tsv": TSV, name: content})
    assert (data.entity_texts, data.relation_names) == ({}, {})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("entities.txt", "0\tNew York\n1\tOslo\n"),
        ("entities.txt", "2\nNew York 0\nOslo 1\n"),
        ("entities.csv", "0,New York\n1,Oslo\n"),
        ("entities.json", '{"New York": 0, "Oslo": 1}'),
        ("entities.json", '{"0": {"label": "New York"}, "1": {"label": "Oslo"}}'),
    ],
)
def test_an_id_map_names_the_ids_of_the_triples(folder, name, content):
    texts = folder({"train.txt": "0 0 1", name: content}).entity_texts
    assert texts == {"0": EntityText("New York"), "1": EntityText("Oslo")}


def test_text_without_a_header_is_not_passed_over(folder):
    with pytest.raises(ValueError, match="no header row names id"):
        _ = folder({"train.txt": "a r b", "entities.txt": "a,Ann,a pilot\n"}).entity_texts


@pytest.mark.parametrize("partitions", [None, ["relation"]])
@pytest.mark.parametrize("name", ["facts.parquet", "data/train", "data/train.parquet"])
def test_a_table_saved_as_a_folder_of_parquet_files(tmp_path, name, partitions):
    for part, fact in enumerate(FACTS):
        template = f"part-{part}-{{i}}.parquet"
        pq.write_to_dataset(table([fact]), tmp_path / name, partitions, basename_template=template)
    (tmp_path / name / "_SUCCESS").touch()
    assert load_dataset(tmp_path / name.partition("/")[0]).train.to_labels() == FACTS


def test_splits_in_numbered_parquet_files(tmp_path):
    names = ["train-00000-of-00002", "train-00001-of-00002", "validation-00000-of-00001"]
    for name, fact in zip(names, [*FACTS, ("a", "r", "b")], strict=True):
        pq.write_table(table([fact]), tmp_path / f"{name}.parquet")
    data = load_dataset(tmp_path)
    assert (data.train.to_labels(), len(data.split("valid"))) == (FACTS, 1)


@pytest.mark.parametrize("names", [("valid", "test"), ("true", "false")])
def test_different_tables_are_not_joined(tmp_path, names):
    for name in names:
        pq.write_table(table(FACTS), tmp_path / f"{name}.parquet")
    with pytest.raises(FileNotFoundError, match="has no train file"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("names", "valid", "validated_on"),
    [
        ("train msg valid test", "y r x", "inference"),
        ("train inference inference_validation inference_test", "y r x", "inference"),
        ("transductive_train inference_graph inf_valid inf_test", "y r x", "inference"),
        ("transductive_train inference_graph transductive_valid inf_test", "b r a", "train"),
        ("train inference valid test", "b r a", "train"),
    ],
)
def test_an_inference_graph(folder, names, valid, validated_on):
    contents = ["a r b", "x s y\ny r z", valid, "x r z"]
    files = {f"{name}.txt": text for name, text in zip(names.split(), contents, strict=True)}
    data = folder(files | {"entities.tsv": "id\tname\nx\tXena"})
    assert data.splits == ["train", "valid", "test"]
    assert (data.inference.entities, data.inference.rows.tolist()) == (
        ["x", "y", "z"],
        [[0, 0, 1], [1, 1, 2]],
    )
    assert data.text_of("x").name == "Xena"
    assert data.graph_for("train") is data.train
    assert data.graph_for("test") is data.inference
    assert data.without_test().graph_for("valid") is getattr(data, validated_on)
    assert kgzl.inspect(data).splits["inference"].new_entities == 3
    assert sum(map(len, kgzl.split(data, "triple", valid=0, test=1).parts.values())) == 5


def test_without_an_inference_graph_every_split_belongs_to_train(folder):
    data = folder({"train.txt": "a r b", "test.txt": "b r a"})
    assert data.inference is None
    assert data.graph_for("test") is data.train

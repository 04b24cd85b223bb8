import bz2
import gzip
import lzma

import pytest

from kgzl import KnowledgeGraph, load_dataset
from kgzl.data import EntityText

FACTS = [("Léa", "lives in", "São Tomé"), ("007", "knows", "NA"), ("Léa", "knows", "007")]
TSV = "".join("\t".join(fact) + "\n" for fact in FACTS)
CSV = TSV.replace("\t", ",")
HEADER = "head,relation,tail\n"


def read(tmp_path, content, name="facts.txt"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return KnowledgeGraph.read(tmp_path / name)


def test_ids_follow_first_appearance_and_repeats_go(tmp_path):
    graph = read(tmp_path, TSV + TSV)
    assert (graph.entities, graph.relations) == (
        ["Léa", "São Tomé", "007", "NA"],
        ["lives in", "knows"],
    )
    assert graph.triples.tolist() == [[0, 0, 1], [2, 1, 3], [0, 1, 2]]


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace(",", ";"),
        CSV.replace(",", "|"),
        CSV.replace(",", " , "),
        CSV.replace("\n", ",\n"),
        CSV.replace("\n", "\r"),
        CSV.rstrip(),
        "\n\n" + CSV.replace("\n", "\r\n,,\r\n"),
        HEADER + CSV + HEADER + CSV,
        "Subject,PREDICATE,Object\n" + CSV,
        "Who knows whom, 2026\n\n" + HEADER + CSV,
        "Title,,\n" + HEADER + CSV,
        "# Who knows whom\n#\n" + TSV,
        "# head,relation,tail\n" + CSV,
        "sep=,\n" + CSV,
        "sep=;\n" + (HEADER + CSV).replace(",", ";"),
        ",tail,note,relation,head\n" + "".join(f"0,{t},,{r},{h}\n" for h, r, t in FACTS),
        "".join('"' + '"\t"'.join(row) + '"\n' for row in [("head", "relation", "tail"), *FACTS]),
        TSV.replace("\n", "\t1\n") + "x\tknows\ty\t-1\n",
        "head,relation,tail,label\n" + CSV.replace("\n", ",1\n") + "x,knows,y,-1\n",
        TSV.encode("utf-8-sig"),
        TSV.encode("utf-16"),
        TSV.encode("utf-32"),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content).to_labels() == FACTS


@pytest.mark.parametrize(
    ("content", "facts"),
    [
        ("# one fact\na likes b\n", [("a", "likes", "b")]),
        ("#1 hit,by,#2\n", [("#1 hit", "by", "#2")]),
        ("a  likes b\n", [("a", "likes", "b")]),
        ('"a, b",r,"c ""d"""\n', [("a, b", "r", 'c "d"')]),
        ('"a\tr\tb, c\nd\tr\te"\n', [('"a', "r", "b, c"), ("d", "r", 'e"')]),
    ],
)
def test_separators_and_quotes_within_labels(tmp_path, content, facts):
    assert read(tmp_path, content).to_labels() == facts


def test_a_csv_file_that_lacks_a_column_is_not_split_at_spaces(tmp_path):
    with pytest.raises(ValueError, match="expected 3 semicolon-separated cells but found 2"):
        read(tmp_path, "New York;North America\n", "facts.csv")


def test_a_row_may_be_longer_than_a_block(tmp_path):
    label = "x" * 2**24
    assert read(tmp_path, f"{TSV}a\tr\t{label}\n{TSV}").entities[-1] == label


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_packed_files(tmp_path, suffix, library):
    packed = library.compress(TSV.encode())
    assert read(tmp_path, packed, f"train.tsv.{suffix}").to_labels() == FACTS
    assert load_dataset(tmp_path).train.to_labels() == FACTS
    for broken in (packed[:-9], TSV.encode()):
        with pytest.raises(ValueError, match=r"not a whole (gzip|bzip2|xz) file"):
            read(tmp_path, broken, f"train.tsv.{suffix}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no triples"),
        (HEADER, "holds no triples"),
        ("a,r,b,-1\n", "holds no true triples"),
        (CSV + "\nx,y\n", "line 5: expected 3 comma-separated cells but found 2"),
        (CSV + "w,x,y,z\n", "line 4: expected 3 comma-separated cells but found 4"),
        (CSV + "x,,z\n", "line 4: the relation is empty"),
        (CSV + '"x,y,z\n' + CSV, "line 4: a quote is not closed"),
        (
            "A title\n" + CSV,
            "line 1: expected 3 comma-separated cells but found 1; if it is a title",
        ),
        (CSV + HEADER + CSV, "line 1: this looks like data, but line 4 is a header"),
        ("a,b\n", "line 1: expected 3 comma-separated cells but found 2"),
        (CSV + "x\ty,r,z\n", "line 1: expected 3 tab-separated cells but found 1"),
        ("a,b,c,d\n", "4 unnamed columns"),
        (b"PK\x03\x04\x00\x00", "is not text"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=f"facts.txt.*{message}"):
        read(tmp_path, content)


def test_a_folder_with_every_table(tmp_path):
    files = {
        "Train.TSV": TSV,
        "dev.csv": "Léa,likes,NA\n",
        "entities.tsv": 'id\tname\tdescription\ttypes\n007\tBond\t"spy"\tman|agent\nNA\t\t\t\n',
        "relations.tsv": "ID\tName\nknows\tis acquainted with\n",
        "candidates.csv": "entity,relation\nNA,likes\n007,likes\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    data = load_dataset(tmp_path)
    assert data.splits == ["train", "valid"]
    assert data.train.to_labels() == FACTS
    assert data.split("valid").to_labels() == [("Léa", "likes", "NA")]
    assert data.pools == {"likes": ["NA", "007"]}
    assert data.relation_names == {"knows": "is acquainted with"}
    assert data.entity_texts == {
        "007": EntityText("Bond", '"spy"', ("man", "agent")),
        "NA": EntityText("NA"),
    }

    (tmp_path / "candidates.csv").write_text("likes,NA\n")
    with pytest.raises(ValueError, match="no header row names relation and entity"):
        _ = load_dataset(tmp_path).pools
    (tmp_path / "entities.tsv").write_text("id\tname\n007\tJames\nBond\n")
    with pytest.raises(ValueError, match="line 3: expected 2 tab-separated cells"):
        _ = load_dataset(tmp_path).entity_texts
    (tmp_path / "train.txt").write_text(TSV)
    with pytest.raises(ValueError, match=r"both Train\.TSV and train\.txt"):
        load_dataset(tmp_path)


def test_false_triples_come_from_the_same_reading(tmp_path):
    (tmp_path / "train.tsv").write_text(TSV, encoding="utf-8")
    (tmp_path / "valid.tsv").write_text("a\tr\tb\t1\nc\ts\ta\t-1\n")
    data = load_dataset(tmp_path)
    assert data.split("valid").to_labels() == [("a", "r", "b")]
    (tmp_path / "valid.tsv").unlink()
    false = data.false_triples("valid")
    assert (false.to_labels(), false.triples.tolist()) == ([("c", "s", "a")], [[0, 0, 1]])
    assert data.false_triples("train").triples.shape == (0, 3)
    assert len(load_dataset(data.train).false_triples("train")) == 0
    with pytest.raises(ValueError, match="no test split"):
        data.false_triples("test")


def test_without_test_shares_what_either_reads(tmp_path):
    files = {"entities": "id\nNA\n", "relations": "id\nr\n", "candidates": "relation,entity\nr,NA"}
    for stem, text in {**files, "train": TSV, "test": TSV}.items():
        (tmp_path / stem).write_text(text, encoding="utf-8")
    data = load_dataset(tmp_path)
    pools, _ = data.pools, data.split("test")
    rest = data.without_test()
    assert rest.pools is pools
    assert rest.train is data.train
    assert rest.entity_texts is data.entity_texts
    assert rest.relation_names is data.relation_names
    assert (rest.splits, data.splits) == (["train"], ["train", "test"])
    with pytest.raises(ValueError, match="no test split"):
        rest.split("test")


def test_sample_is_a_zero_shot_data_set(sample):
    relations = [set(sample.split(name).relations) for name in ("train", "valid", "test")]
    assert sum(map(len, relations)) == len(set.union(*relations))
    assert set(sample.split("test").entities) <= set(sample.train.entities)
    assert all(sample.entity_texts[e].description for e in sample.train.entities)
    assert all(sample.entity_texts[e].types for e in sample.train.entities)
    assert load_dataset("sample").train.to_labels() == sample.train.to_labels()


def test_nell_has_its_published_sizes(nell):
    splits = [nell.split(name) for name in nell.splits]
    assert [(len(s), len(s.relations)) for s in splits] == [(181_053, 139), (1856, 10), (5483, 32)]
    assert len(nell.train.entities) == 65_567


@pytest.mark.parametrize(("true", "false"), [("1", "0"), ("TRUE", "False"), ("1.0", "-1.0")])
def test_a_label_column_in_another_convention(tmp_path, true, false):
    (tmp_path / "train.csv").write_text(f"head,relation,tail,label\na,r,b,{true}\na,r,c,{false}\n")
    data = load_dataset(tmp_path)
    assert data.train.to_labels() == [("a", "r", "b")]
    assert data.false_triples("train").to_labels() == [("a", "r", "c")]


def test_a_label_column_that_means_something_else_loses_no_row(tmp_path):
    path = tmp_path / "facts.csv"
    path.write_text("head,relation,tail,label\na,r,b,red\na,r,c,2\n")
    assert len(KnowledgeGraph.read(path)) == 2
    path.write_text("head,relation,tail,label\na,r,b,0\na,r,c,2\n")
    with pytest.raises(ValueError, match="line 3: the label '2' is neither"):
        KnowledgeGraph.read(path)


def test_what_is_left_out_is_counted(tmp_path):
    graph = read(tmp_path, "Title\n\n# by A, B, C\n" + HEADER + CSV + "\ufeff" + HEADER + CSV)
    assert graph.notes == ("3 repeated rows", "2 title rows", "1 repeated header")
    assert read(tmp_path, CSV).notes == ()


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("".join(f"k,{t},{r},{h},0.5\n" for h, r, t in FACTS), (4, "3", 2)),
        ("who,what,whom\n" + CSV, ("WHO", "what", "whom")),
        ("tail,relation,head\n" + CSV, (1, 2, 3)),
        (CSV.replace("\n", ",0\n"), (1, 2, 3)),
        (CSV.replace("\n", ",1\n") + "x,r,y,-1\n", (1, 2, 3)),
    ],
)
def test_chosen_columns_apply_to_every_split(tmp_path, content, columns):
    for split in ("train", "valid"):
        (tmp_path / f"{split}.csv").write_text(content, encoding="utf-8")
    data = load_dataset(tmp_path, columns).without_test()
    assert data.train.to_labels() == data.split("valid").to_labels() == FACTS


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ((1, 2), "a different title or position for each"),
        ("123", "a different title or position for each"),
        ((1, 2, "2"), "a different title or position for each"),
        ((0, 1, 2), "count from 1"),
        ((1, 2, 4), "there is no column 4"),
        (("head", 1, 3), "the same column is chosen twice"),
    ],
)
def test_a_wrong_choice_of_columns(columns, message):
    with pytest.raises(ValueError, match=message):
        KnowledgeGraph.read([("head", "relation", "tail"), *FACTS], columns)


def test_uneven_rows_far_down_keep_their_order_and_lines(tmp_path):
    facts = [(f"e{i}", "r", f'"{i}", e') for i in range(300)]
    endings = ["", " ", "", ",", "\n  ", "\n,,,,,"] * 20 + [",,,,,,,,", "", ", "] * 60
    rows = (f'e{i}, r, """{i}"", e"{ending}\n' for i, ending in enumerate(endings))
    content = "".join(rows)
    assert read(tmp_path, content).to_labels() == facts
    with pytest.raises(ValueError, match=r"line 341: expected 3 .* but found 12"):
        read(tmp_path, content + "a,r,b,,,,,,,,c,\n")
    with pytest.raises(ValueError, match="limit of 1,000 columns"):
        read(tmp_path, content + "," * 1000)

import csv
import datetime
import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from kgzl import KnowledgeGraph, load_dataset
from kgzl.data import Dataset, EntityText, numbering
from kgzl.data.readers import files

HEADER = ("head", "relation", "tail")
FACTS = [("Léa", "lives in", "São Tomé"), ("007", "knows", "NA"), ("Léa", "born", "2001-02-03")]


def arrow_table(rows):
    pa = pytest.importorskip("pyarrow")
    return pa.table([list(own) for own in zip(*rows[1:], strict=True)], names=list(rows[0]))


def pandas_frame(rows):
    return pytest.importorskip("pandas").DataFrame(rows[1:], columns=rows[0])


def polars_frame(rows):
    return pytest.importorskip("polars").DataFrame(rows[1:], schema=list(rows[0]), orient="row")


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def workbook(**sheets):
    file = io.BytesIO()
    with pytest.importorskip("xlsxwriter").Workbook(file, {"default_date_format": 14}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return file.getvalue()


def parquet(rows):
    file = io.BytesIO()
    pytest.importorskip("pyarrow.parquet").write_table(arrow_table(rows), file, row_group_size=2)
    return file.getvalue()


def comma_separated(rows):
    file = io.StringIO()
    csv.writer(file).writerows(rows)
    return file.getvalue().encode()


WRITERS = {
    "csv": comma_separated,
    "parquet": parquet,
    "jsonl": lambda rows: "".join(json.dumps(own) + "\n" for own in records(rows)).encode(),
    "ndjson": lambda rows: "".join(json.dumps(row) + "\n" for row in rows).encode("utf-16"),
    "json": lambda rows: json.dumps(records(rows), indent=1).encode(),
    "xlsx": lambda rows: workbook(Facts=rows),
}
IN_MEMORY = {
    "pyarrow": arrow_table,
    "pandas": pandas_frame,
    "polars": polars_frame,
    "tuples": list,
    "records": records,
}


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return save


@pytest.fixture(params=[*WRITERS, "PARQUET.gz", "xlsx.gz", "jsonl.gz", *IN_MEMORY])
def source(request, save):
    """Turns rows, of which the first is a header, into each kind of table."""
    kind = request.param
    if kind in IN_MEMORY:
        return IN_MEMORY[kind]
    return lambda rows: save(f"facts.{kind}", WRITERS[kind.removesuffix(".gz").lower()](rows))


def test_every_format_gives_the_same_graph(source):
    rows = [(t, 0.5, f" {h} ", r) for h, r, t in [*FACTS, FACTS[0]]]
    graph = load_dataset(source([("Object", "score", "SUBJECT", "predicate_id"), *rows])).train
    assert graph.to_labels() == FACTS
    assert graph.triples.tolist() == [[0, 0, 1], [2, 1, 3], [0, 2, 4]]
    assert graph.notes == ("1 repeated row",)


def test_whole_numbers_have_no_decimal_point(source):
    graph = KnowledgeGraph.read(source([HEADER, (7, "r", "7"), (123456789012, "r", "7.0")]))
    assert graph.entities == ["7", "123456789012", "7.0"]


@pytest.mark.parametrize("column", range(3))
def test_a_missing_value_is_named_with_its_row(source, column):
    broken = tuple(None if index == column else "x" for index in range(3))
    with pytest.raises(ValueError, match=f"(line|row) [45]: the {HEADER[column]} is empty"):
        KnowledgeGraph.read(source([HEADER, *FACTS, broken]))


def test_columns_by_title(source):
    rows = [("key", "label", "Gene B", "gene_a"), *(("k", r, t, h) for h, r, t in FACTS)]
    assert load_dataset(source(rows), ["gene a", "label", "gene b"]).train.to_labels() == FACTS
    assert load_dataset(source(rows), [4, "label", "3"]).train.to_labels() == FACTS
    with pytest.raises(ValueError, match="no header row names Gene C and label and key"):
        KnowledgeGraph.read(source(rows), ["Gene C", "label", "key"])


def test_true_and_false_rows(source):
    rows = [(*HEADER, "label"), *((*fact, True) for fact in FACTS), ("a", "r", "b", False)]
    data = load_dataset(source(rows))
    assert data.train.to_labels() == FACTS
    assert data.false_triples("train").to_labels() == [("a", "r", "b")]


def test_a_header_that_names_too_little_is_not_read_by_position(source):
    with pytest.raises(ValueError, match=r"does not name the relation.*--columns"):
        KnowledgeGraph.read(source([("source", "target", "verb"), ("a", "b", "r")]))


def test_entity_tables(source):
    rows = [("ID", "Description", "Name"), (7, "a spy,\nof sorts", "Bond"), (8, None, None)]
    assert Dataset("", {"entities": source(rows)}).entity_texts == {
        "7": EntityText("Bond", "a spy,\nof sorts"),
        "8": EntityText("8"),
    }


@pytest.mark.parametrize("make", IN_MEMORY.values(), ids=IN_MEMORY)
def test_lists_are_types_but_not_labels(make):
    texts = Dataset("", {"entities": make([("id", "types"), ("a", ["x", "y"])])}).entity_texts
    assert texts == {"a": EntityText("a", types=("x", "y"))}
    with pytest.raises(ValueError, match=r"the tail is \['x'\], not text"):
        KnowledgeGraph.read(make([HEADER, ("a", "r", ["x"])]))


@pytest.mark.parametrize("make", IN_MEMORY.values(), ids=IN_MEMORY)
def test_floats_are_labels_only_while_they_are_exact(make):
    graph = KnowledgeGraph.read(make([HEADER, (7.0, "r", 2**53 + 1), (0.5, "r", 7)]))
    assert graph.entities == ["7", "9007199254740993", "0.5"]
    with pytest.raises(ValueError, match=r"the head is 1e\+17, not text or an exact number"):
        KnowledgeGraph.read(make([HEADER, (1e17, "r", "b")]))
    with pytest.raises(ValueError, match="the head is empty"):
        KnowledgeGraph.read(make([HEADER, (float("nan"), "r", "b")]))


def test_frames_as_libraries_leave_them(tmp_path):
    frame = pandas_frame([HEADER, *FACTS])
    unnamed = frame.set_axis(range(3), axis=1).set_axis([9, 4, 6])
    unnamed.to_parquet(tmp_path / "indexed.parquet")
    frame.astype({"head": "category"}).assign(extra=[[1], [], [2]]).to_parquet(tmp_path / "a.pq")
    polars = polars_frame([HEADER, *FACTS])
    for own in [
        frame.astype("category"),
        frame.astype("string"),
        frame.set_index("head"),
        frame.to_numpy(),
        unnamed,
        tmp_path / "indexed.parquet",
        tmp_path / "a.pq",
        polars.lazy(),
        polars.cast(pytest.importorskip("polars").Categorical),
        arrow_table([HEADER, *([label.encode() for label in fact] for fact in FACTS)]),
    ]:
        assert load_dataset(own).train.to_labels() == FACTS
    mixed = pandas_frame([HEADER, (1, "r", "a"), ("a", "r", 2**70)])
    assert KnowledgeGraph.from_frame(mixed).entities == ["1", "a", str(2**70)]
    with pytest.raises(ValueError, match="The data frame holds no triples"):
        KnowledgeGraph.from_frame(frame[:0])


def test_from_labels_takes_every_row_as_a_fact():
    graph = KnowledgeGraph.from_labels(iter([HEADER, (np.int64(1), True, 1.0)]))
    assert graph.to_labels() == [HEADER, ("1", "true", "1")]
    with pytest.raises(ValueError, match="row 2: expected 3 cells but found 2"):
        KnowledgeGraph.from_labels([*FACTS[:1], ("a", "b")])
    with pytest.raises(ValueError, match="not a dict"):
        KnowledgeGraph.read({"head": ["a"]})


def test_labels_that_look_the_same_are_one():
    graph = KnowledgeGraph.from_labels([("Le\u0301a\u00a0M", "r", "L\u00e9a M")])
    assert graph.entities == ["L\u00e9a M"]
    assert graph.find_entities(["Le\u0301a M"]).tolist() == [0]


@pytest.mark.parametrize("factor", [numbering._HASH_FACTOR, np.uint64(0)])
def test_repeats_go_and_order_stays_even_if_hashes_collide(monkeypatch, factor):
    monkeypatch.setattr(numbering, "_HASH_FACTOR", factor)
    rows = [tuple(map(str, row)) for row in np.random.default_rng(0).integers(9, size=(900, 3))]
    assert KnowledgeGraph.from_labels(rows).to_labels() == list(dict.fromkeys(rows))


def test_json_lines_of_mixed_types_and_with_blank_lines(save):
    lines = (
        '{"head": 1, "relation": "r", "tail": "a"}\n\n{"tail": 7.0, "relation": "r", "head": "a"}'
    )
    for name in ("facts.jsonl", "facts.json"):
        assert KnowledgeGraph.read(save(name, lines)).entities == ["1", "a", "7"]


def test_a_json_list_saved_as_json_lines(save):
    assert (
        KnowledgeGraph.read(save("f.jsonl", WRITERS["json"]([HEADER, *FACTS]))).to_labels() == FACTS
    )


def test_a_json_object_from_ids_to_names(save):
    path = save("relations.json", '{"P19": "born in", "P20": ""}')
    assert Dataset("", {"relations": path}).relation_names == {"P19": "born in", "P20": "P20"}


LINE = '{"head": "a", "relation": "r", "tail": "b"}\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.jsonl", "", "holds no triples"),
        ("f.jsonl", LINE + '\n{"head": "a", "relation": "r"}', "line 3: the tail is empty"),
        ("f.jsonl", LINE + LINE[:-5] + "\n" + LINE, "line 2: this is not valid JSON"),
        ("f.jsonl", LINE + "[1, 2, 3]", "line 2: some lines are JSON objects"),
        ("f.jsonl", LINE + "null", "line 2: some lines are JSON objects"),
        ("f.jsonl", "[" * 100_000, "line 1: this is not valid JSON"),
        ("f.json", '[\n["a", "r", "b"],\n]', r"line \d: this is not valid JSON"),
        ("f.json", '{"r": [["a", "r", "b"], ["a", "b"]]}', "row 2: expected 3 cells"),
        ("f.json", '{"nodes": 3}', "expected a list of rows"),
        ("f.parquet", "a,r,b\n", "not a whole Parquet file"),
        ("f.xlsx", "a,r,b\n", "not a whole workbook"),
        ("f.nt", "<x:a> <x:r> <x:b> .\n<x:a> <x:r> .\n", "line 2: this is not valid RDF"),
        ("f.ttl", "\n\nex:a ex:r ex:b .", "line 3: this is not valid RDF"),
        ("f.nt", '<x:a> <x:r> "b" .', "holds no triples"),
        ("f.owl", "<Ontology><Class IRI='a'/></Ontology>", "not RDF/XML or GraphML"),
        ("f.xml", "<rows><row>a r b</row></rows>", "not RDF/XML or GraphML"),
        ("f.graphml", "a,r,b", "not valid XML"),
        ("f.graphml", "<graphml><graph>", "networkx cannot read it"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_named_with_its_cause(save, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        KnowledgeGraph.read(save(name, content))


def test_a_workbook_with_notes_titles_and_dates(save):
    rows = [*FACTS[:2], (), ("Léa", "born", datetime.date(2001, 2, 3))]
    titled = [["Our facts"], [], *(["", *row] for row in [HEADER, *rows])]
    graph = KnowledgeGraph.read(save("f.xlsx", workbook(Notes=[["a", "b", "c"]], Facts=titled)))
    assert (graph.to_labels(), graph.notes) == (FACTS, ("1 title row",))
    bare = save("f.xlsx", workbook(Empty=[], Notes=[["Read me"]], Facts=rows))
    assert KnowledgeGraph.read(bare).to_labels() == FACTS
    with pytest.raises(ValueError, match=r"any of the sheets \['A', 'B'\]"):
        KnowledgeGraph.read(save("f.xlsx", workbook(A=rows, B=rows)))
    with pytest.raises(ValueError, match="sheet 'A', row 3: the tail is empty"):
        KnowledgeGraph.read(save("f.xlsx", workbook(A=[(), HEADER, ("a", "r")])))


def test_n_triples(save):
    lines = [
        "<x:a.b> <x:r> <x:caf\\u00e9#1>. # a comment",
        '<x:a.b> <x:name> "A . <x:b>"@en .',
        '<x:a.b> <x:age> "3"^^<x:int> .',
        "_:n <x:r> <x:a.b> .",
        "_:n <x:r> <x:a.b> .",
    ]
    graph = KnowledgeGraph.read(save("facts.nt.gz", "\r\n".join(lines)))
    assert graph.to_labels() == [("x:a.b", "x:r", "x:café#1"), ("_:n", "x:r", "x:a.b")]
    assert graph.notes == ("1 repeated row", "2 RDF literals")


def test_turtle_gives_the_same_labels_every_time(save):
    path = save("f.ttl", "@prefix : <x:> .\n:a :r :b, _:n; :s [ :r <c> ]; :age 3 .\n:b :r _:n.")
    assert set(KnowledgeGraph.read(path).to_labels()) == {
        ("x:a", "x:r", "x:b"),
        ("x:a", "x:r", "_:n"),
        ("x:b", "x:r", "_:n"),
        ("x:a", "x:s", "_:f.ttl#1"),
        ("_:f.ttl#1", "x:r", "c"),
    }


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "parquet", "xlsx", "jsonl.gz"])
@pytest.mark.parametrize(
    ("limit", "value", "unit"), [("MAX_BYTES", 50_000, "bytes"), ("MAX_ROWS", 10, "rows")]
)
def test_limits(save, monkeypatch, kind, limit, value, unit):
    rows = [HEADER, *((f"{index}{'a' * 5000}", "r", "b") for index in range(20))]
    path = save(f"facts.{kind}", WRITERS[kind.removesuffix(".gz")](rows))
    assert len(KnowledgeGraph.read(path)) == 20
    monkeypatch.setattr(files, limit, value)
    with pytest.raises(ValueError, match=f"facts.*more than the limit of {value:,} {unit}"):
        KnowledgeGraph.read(path)


def test_a_parquet_file_counts_at_its_unpacked_size(tmp_path, monkeypatch):
    pandas_frame([HEADER, *[("a" * 1000, "r", "b")] * 1000]).to_parquet(tmp_path / "f.parquet")
    monkeypatch.setattr(files, "MAX_BYTES", 100_000)
    with pytest.raises(ValueError, match="limit of 100,000 bytes"):
        KnowledgeGraph.read(tmp_path / "f.parquet")


def test_a_stray_cell_far_from_the_table_is_refused_before_the_gap_is_filled(save):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(A=FACTS))) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'r="C3"', b'r="ALL1048576"'))
    with pytest.raises(ValueError, match=r"limit of [\d,]+ cells"):
        KnowledgeGraph.read(save("facts.xlsx", file.getvalue()))


def test_graphs_in_memory_need_no_reading_library():
    code = (
        "import sys, kgzl.data as data; data.load_dataset('sample').pools;"
        "libraries = {'pyarrow', 'networkx', 'pyoxigraph', 'python_calamine', 'ijson', 'dgl'};"
        "print(libraries & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_an_entity_table_from_polars_with_lists_of_types(tmp_path):
    frame = polars_frame([("id", "types", "vector"), ("a", ["x", "y"], [0.5]), ("b", None, [1.0])])
    frame.write_parquet(tmp_path / "entities.parquet")
    texts = Dataset("", {"entities": tmp_path / "entities.parquet"}).entity_texts
    assert texts == {"a": EntityText("a", types=("x", "y")), "b": EntityText("b")}

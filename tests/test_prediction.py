import csv
import io
import json

import pytest
import torch

import kgzl
from kgzl.cli import main
from kgzl.prediction.spreadsheet import keep_as_text
from tests.conftest import TINY


@pytest.fixture(params=["model", "presa"])
def any_model(request):
    return request.getfixturevalue(request.param)


def train_on(text):
    facts = [row.split(",") for row in text.split("|")]
    return kgzl.train(kgzl.KnowledgeGraph.from_labels(facts), TINY, progress=False)


@pytest.mark.parametrize("known", ["hide", "flag"])
@pytest.mark.parametrize("limited", [False, True])
def test_many_queries_are_ranked_as_sorting_their_scores_does(
    any_model, known, limited, monkeypatch
):
    monkeypatch.setattr("kgzl.prediction.ranking.anchors_at_once", lambda _: 2)
    facts = any_model.graph.to_labels()
    queries = [(h, r, None) for h, r, _ in facts[:12]] + [(None, r, t) for _, r, t in facts[:12]]
    queries += [(facts[0][0], "admires", None), queries[0]]
    pool = any_model.graph.entities[:: 2 if limited else 1]
    options = {"top": 4, "known": known, "candidates": pool[::-1] * 2 if limited else None}
    answers = any_model.predict_many(queries, **options)

    expected = []
    for head, relation, tail in queries:
        score = any_model.score_tails if head else any_model.score_heads
        scores = score([head or tail], relation, pool)[0].tolist()
        rows = [((head or e, relation, tail or e), s) for e, s in zip(pool, scores, strict=True)]
        rows = [row for row in rows if known == "flag" or row[0] not in facts]
        expected += sorted(rows, key=lambda row: -row[1])[:4]
    assert [row.score for row in answers] == pytest.approx([s for _, s in expected], abs=1e-4)
    assert [row[:3] for row in answers] == [fact for fact, _ in expected]
    assert [row.known for row in answers] == [row[:3] in facts for row in answers]
    assert [row.rank for row in answers] == [1, 2, 3, 4] * len(queries)
    assert {row.relation for row in answers if row.zero_shot} == {"admires"}


def test_two_seen_relations_get_answers_of_their_own_kind(model, sample):
    person = next(head for head, r, _ in model.graph.to_labels() if r == "works for")
    for relation in ("works for", "lives in"):
        (kind,) = {sample.text_of(t).types for _, r, t in sample.train.to_labels() if r == relation}
        answers = model.predict(head=person, relation=relation, top=3)
        assert {sample.text_of(row.tail).types for row in answers} == {kind}
        assert "was in training" in answers.notices[0]


@pytest.mark.parametrize("typed", ["Live In", "livs in"])
def test_a_slip_in_a_relation_is_pointed_out(any_model, typed):
    with pytest.warns(kgzl.DoubtfulQuery, match="zero-shot. Did you mean 'lives in'") as caught:
        answers = any_model.predict(tail="Ashford", relation=typed)
    assert caught[0].filename == __file__
    assert (answers[0].relation, answers[0].zero_shot) == (typed, True)


@pytest.mark.filterwarnings("error::kgzl.DoubtfulQuery")
def test_a_really_new_relation_raises_no_doubt(model):
    (notice,) = model.predict(head="Ashford", relation="twinned with").notices
    assert notice == "'twinned with' was not in training, so its answers are zero-shot."


@pytest.mark.parametrize("typed", ["ashfor", "Ashfrod"])
def test_an_unknown_entity_gets_the_nearest_labels(any_model, typed):
    with pytest.raises(ValueError, match="Did you mean 'Ashford'"):
        any_model.predict(head=typed, relation="r")


def test_names_and_last_parts_of_labels_are_suggested():
    graph = kgzl.KnowledgeGraph.from_labels([("Q1", "P1", "http://example.org/city/Paris")])
    tables = {"entities": [{"id": "Q1", "name": "Ada"}], "relations": [{"id": "P1", "name": "saw"}]}
    model = kgzl.train(kgzl.data.Dataset("", {"train": graph, **tables}), TINY, progress=False)
    assert "'Ada' ('Q1')" in model.labels.lacks("ada")
    assert "city/Paris'" in model.labels.lacks("paris")
    assert model.predict(head="Q1", relation="saw", known="flag")[0].relation == "P1"
    with pytest.warns(kgzl.DoubtfulQuery, match=r"'saw' \('P1'\)"):
        answers = model.predict(head="Q1", relation="saws")
    assert "Ada (Q1)" in answers.to_table()
    assert answers.records()[0]["head_name"] == "Ada"


def test_a_query_without_evidence_says_so(presa):
    model = train_on("a,r,b|b,r,c|x,r,y|lonely,r,lonely")
    for options in ({"head": "lonely"}, {"head": "a", "candidates": ["x", "y"]}):
        with pytest.warns(kgzl.DoubtfulQuery, match="no evidence"):
            model.predict(relation="new", **options)
    with pytest.warns(kgzl.DoubtfulQuery, match="Every candidate for 'a' is a known fact"):
        assert model.predict(head="a", relation="r", candidates=["b"]) == []
    with pytest.warns(kgzl.DoubtfulQuery, match="its name alone"):
        presa.predict(head=kgzl.EntityText("Bo"), relation="lives in")
    assert len(model.predict(head="a", relation="new").notices) == 1
    assert len(presa.predict(head=kgzl.EntityText("Bo", "a baker"), relation="new").notices) == 1


@pytest.mark.parametrize("folder", ["model_folder", "presa_folder"])
def test_types_from_the_entities_table_are_saved(folder, sample, request):
    model = kgzl.load(request.getfixturevalue(folder))
    people = {label for label, text in sample.entity_texts.items() if "person" in text.types}
    answers = model.predict(head="Ashford", relation="new", of_type="Person", top=1000)
    assert {row.tail for row in answers} == people
    with pytest.raises(ValueError, match="Did you mean 'person'"):
        model.predict(head="Ashford", relation="new", of_type="persn")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,r,b|b,rdf:type,ex:Drug|a,is_a,gene", {"b"}),
        ("a,r,b|a,r,c|b,instance of,drug|c,instance of,drug", {"b", "c"}),
        (
            "a,r,Drug::1|a,r,drug/2|a,r,concept:drug:3|a,r,x:drug",
            {"Drug::1", "drug/2", "concept:drug:3"},
        ),
    ],
)
def test_types_from_facts_and_labels(text, expected):
    answers = train_on(text).predict(head="a", relation="new", of_type="drug")
    assert {row.tail for row in answers} == expected


def test_only_what_a_spreadsheet_would_change_is_marked_as_text():
    formulas = ["=1+1", "+A", "-2", "@SUM(A1)", "#N/A", "'x", "\t=1", " =1", "TRUE"]
    numbers = ["007", "7.0", "1e3", "2310009E13", "123456789012", "1,000", "50%"]
    dates = ["2024-01-02", "3/4", "10:30", "5 pm", "SEPT2", "MARCH1", "1-Dec"]
    for label in formulas + numbers + dates:
        assert keep_as_text(label) == f"'{label}"
    for label in ["aspirin", "7", "0", "12345", "TP53", "E1", "May", "a=b", "5-HT", "MARK2"]:
        assert keep_as_text(label) == label


def test_output_formats_keep_labels_as_text(tmp_path):
    odd = {'=cmd|"x"', "Zoë, née", "\x1b[2Jtwo\nlines"}
    graph = kgzl.KnowledgeGraph.from_labels([("a", "r", label) for label in odd])
    model = kgzl.train(graph, TINY, progress=False)
    answers = model.predict(head="a", relation="r", candidates=odd, known="flag")
    assert answers.to_table().replace("\n", "", 4).isprintable()
    answers.save(tmp_path / "a.json")
    answers.save(tmp_path / "a.csv")
    assert {row["tail"] for row in json.loads((tmp_path / "a.json").read_text())} == odd
    rows = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text("utf-8-sig")))
    assert {row["tail"] for row in rows} == odd ^ {'=cmd|"x"', '\'=cmd|"x"'}
    with pytest.raises(FileExistsError, match="already exists"):
        answers.save(tmp_path / "a.csv")


def test_a_file_of_queries_is_answered_despite_an_unknown_entity(model_folder, tmp_path, capsys):
    (tmp_path / "queries.csv").write_text(
        "Head;Relation;Tail\nAshford;x;\nAshfrod;x;\n?;x;Oakton\n"
    )
    (tmp_path / "pool.txt").write_text("Elmford\nNorthland\n")
    files = ["--queries", str(tmp_path / "queries.csv"), "--candidates", str(tmp_path / "pool.txt")]
    assert main(["predict", str(model_folder), *files, "--csv"]) == 1
    printed = capsys.readouterr()
    assert {(row["head"], row["tail"]) for row in csv.DictReader(io.StringIO(printed.out))} == {
        ("Ashford", "Elmford"),
        ("Ashford", "Northland"),
        ("Elmford", "Oakton"),
        ("Northland", "Oakton"),
    }
    assert "Query 2: The model has no entity 'Ashfrod'. Did you mean 'Ashford'" in printed.err
    assert printed.err.count("zero-shot") == 1


def test_exported_sazrl_vectors_are_the_ones_that_score(model, tmp_path):
    from pyarrow.parquet import read_table

    model.export(tmp_path / "vectors")
    entities, relations = (
        {row["id"]: torch.tensor(row["vector"]) for row in read_table(path).to_pylist()}
        for path in sorted((tmp_path / "vectors").iterdir())
    )
    # Between two heads, the tail's prior cancels out.
    gap = (entities["Ashford"] - entities["Elmford"]) * relations["lives in"] @ entities["Oakton"]
    first, second = model.score_tails(["Ashford", "Elmford"], "lives in", ["Oakton"])
    assert gap.item() == pytest.approx((first - second).item(), abs=1e-4)


def test_export_as_csv(any_model, tmp_path):
    any_model.save(tmp_path / "model")
    assert main(["export", str(tmp_path / "model"), "--format", "csv"]) == 0
    tables = {"entities": any_model.entity_vectors(), "relations": any_model.relation_vectors()}
    for stem, vectors in tables.items():
        text = (tmp_path / "model-vectors" / f"{stem}.csv").read_text("utf-8-sig")
        _, *rows = csv.reader(io.StringIO(text))
        assert [row[0] for row in rows] == getattr(any_model.graph, stem)
        written = torch.tensor([[float(cell) for cell in row[2:]] for row in rows])
        torch.testing.assert_close(written, vectors)
    assert main(["export", str(tmp_path / "model")]) == 1

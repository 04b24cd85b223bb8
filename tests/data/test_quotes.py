import csv
import io

import pytest

from kgzl import KnowledgeGraph
from kgzl.data import Dataset, EntityText, read_pairs
from kgzl.prediction import Answers, Prediction

PLAIN = [("a", "r", "b"), ("b", "r", "c")]


@pytest.mark.parametrize(
    "label", ['7" disc', '"Tiny" Tim', '"x"', "two\nlines", "a\ttab", "a\n\nb"]
)
@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("titles", [[], [("head", "relation", "tail")]])
@pytest.mark.parametrize("place", [0, 2])
def test_what_a_csv_writer_quoted_reads_back(write, label, separator, titles, place):
    if "\t" in label and separator != "\t":  # only a header says that the tab separates nothing
        titles = [("head", "relation", "tail")]
    fact = (label, "r", "z") if place == 0 else ("z", "r", label)
    facts = [*PLAIN[:place], fact, *PLAIN[place:]]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(titles + facts)
    assert KnowledgeGraph.read(write(file.getvalue(), "facts.txt")).to_labels() == facts


@pytest.mark.parametrize(
    "facts",
    [
        [('"Heroes"', "by", "Bowie"), *PLAIN],
        [('"open', "r", "b"), *PLAIN, ("c", "r", 'shut"')],
        [('"open', "r", 'shut"'), *PLAIN],
        [('"a ""b"""', "r", '7" disc'), *PLAIN],
    ],
)
def test_stray_quotes_between_tabs_are_text(write, facts):
    assert (
        KnowledgeGraph.read(write("\n".join(map("\t".join, facts)), "f.tsv")).to_labels() == facts
    )


@pytest.mark.parametrize(
    "rows",
    [
        'oak,Oak,"a tree\ndisc,Disc,about 7"\n',
        'oak,Oak,"a tree\nelm,Elm,a tree, too\n\ndisc,Disc,about 7"\n',
        'q1,Oak,"a tree\nq2,Disc 7"\n',
        'oak,"Oak,a tree\ndisc,Disc 7",flat\n',
    ],
)
def test_two_stray_quotes_swallow_no_entity(write, rows):
    data = Dataset("", {"entities": write("id,name,description\n" + rows)})
    with pytest.raises(ValueError, match="line 2: a quote is not closed until line"):
        _ = data.entity_texts


def test_two_stray_quotes_swallow_no_fact(write):
    with pytest.raises(ValueError, match="line 2: a quote is not closed until line 3"):
        KnowledgeGraph.read(write('a,r,b\nb,r,"c\nc,r,7"\n'))


def test_commas_in_a_description_do_not_make_it_a_row(write):
    path = write('id,name,description\noak,Oak,"a tree\ntall, old, green"\n')
    assert Dataset("", {"entities": path}).entity_texts == {
        "oak": EntityText("Oak", "a tree\ntall, old, green")
    }


@pytest.mark.parametrize("name", ["answers.csv", "answers.json"])
def test_saved_answers_read_back_to_the_same_labels(tmp_path, name):
    labels = ["007", "=1+1", "'tis", "''", "SEPT2", "true", 'a, "b"', "x\ny,z,w", "-\t1", "Zoë"]
    facts = [(head, "+r", tail) for head, tail in zip(labels, labels[::-1], strict=True)]
    answers = Answers()
    answers += [Prediction(*fact, 0.5, "tail", 1, False, False) for fact in facts]
    answers.entity_names["007"] = "Bond"
    answers.save(tmp_path / name)
    assert KnowledgeGraph.read(tmp_path / name).to_labels() == facts
    assert read_pairs(tmp_path / name) == [fact[::2] for fact in facts]


def test_an_apostrophe_in_any_other_file_is_text(write):
    assert KnowledgeGraph.read(write("head,relation,tail,score\n'07,r,b,1")).entities[0] == "'07"

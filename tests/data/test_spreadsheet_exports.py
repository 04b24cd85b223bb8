import pytest

import kgzl
from kgzl import KnowledgeGraph
from kgzl.data import read_labels, read_pairs, read_queries
from kgzl.data.readers.candidate_lists import read_candidate_lists
from kgzl.data.readers.text_tables import read_entity_texts


def labelled(write, *labels):
    rows = [f"e{n};r;x;{label}" for n, label in enumerate(labels)]
    return KnowledgeGraph.read_true_and_false(write("\n".join(["head;relation;tail;label", *rows])))


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("1", "\N{MINUS SIGN}1"),
        ("1E+00", "-1E+00"),
        ("1.00", "0.00"),
        ("1,0", "-1,0"),
        ("+1", "-1"),
    ],
)
def test_a_label_may_have_any_number_format(write, true, false):
    graphs = labelled(write, true, false)
    assert [graph.to_labels() for graph in graphs] == [[("e0", "r", "x")], [("e1", "r", "x")]]


@pytest.mark.parametrize("false", ["(1)", "1-", "wrong", "-10"])
def test_an_unknown_word_for_false_is_not_taken_for_true(write, false):
    with pytest.raises(ValueError, match=r"line 4: the label .* is neither true nor false"):
        labelled(write, "1", "", false)


@pytest.mark.parametrize("labels", [["1", ""], ["yes", "one", "two", "three", "four"]])
def test_labels_that_mark_no_row_false_leave_all_true(write, labels):
    assert [len(graph) for graph in labelled(write, *labels)] == [len(labels), 0]


@pytest.mark.parametrize("lines", ["sep=,\nid\na\nb\n", "sep=;\na\nb\n"])
def test_the_separator_line_is_no_label(write, lines):
    assert read_labels(write(lines)) == ["a", "b"]


def test_a_quoted_tab_is_no_separator(write):
    graph = KnowledgeGraph.read(write('a,r,"b\tc"\nd,r,a\n'))
    assert graph.to_labels() == [("a", "r", "b\tc"), ("d", "r", "a")]
    assert read_pairs(write('a;"b\tc"\nd;a\n')) == [("a", "b\tc"), ("d", "a")]
    assert read_labels(write('id\n"b\tc"\n')) == ["b\tc"]
    assert read_pairs(write('"a"\t"b"\n"c"\t"d"\n')) == [("a", "b"), ("c", "d")]


def test_a_nul_is_named(write):
    with pytest.raises(ValueError, match=r"line 2: .* holds a NUL character"):
        KnowledgeGraph.read(write("a,r,b\nb,r,c\0\n"))


@pytest.mark.parametrize(
    ("read", "lines", "message"),
    [
        (KnowledgeGraph.read, "head,relation,tail\na,r,b\nc,r,#N/A", "line 3: the tail is #N/A"),
        (read_queries, "head,relation\n#REF!,r", "line 2: the head is #REF!"),
        (read_entity_texts, "id,name\n#NAME?,x", "line 2: the id is #NAME"),
    ],
)
def test_a_failed_formula_is_no_label(write, read, lines, message):
    with pytest.raises(ValueError, match=f"{message}.* formula fails"):
        read(write(lines))


def test_a_failed_formula_in_another_column_is_harmless(write):
    graph = KnowledgeGraph.read(write("head,relation,tail,note\n#1,r,N/A,#N/A"))
    assert graph.to_labels() == [("#1", "r", "N/A")]


def test_candidate_lists_may_start_with_a_byte_order_mark(write):
    lists = read_candidate_lists(write('\ufeff{"a\\tr": ["b", "c"]}', "test_candidates.json"))
    assert (lists.entities, lists.find("a", "r", "b").tolist()) == (["b", "c"], [0, 1])


@pytest.mark.parametrize(("true", "false"), [("t", "f"), ("Y", "N"), ("T", "f"), ("yes", "n")])
def test_a_label_may_be_one_letter(write, true, false):
    graphs = labelled(write, true, false)
    assert [graph.to_labels() for graph in graphs] == [[("e0", "r", "x")], [("e1", "r", "x")]]


def test_a_doubt_among_letters_is_not_taken_for_true(write):
    with pytest.raises(ValueError, match=r"the label '\?' is neither true nor false"):
        labelled(write, "y", "n", "?")


@pytest.mark.parametrize("labels", ["mf", "abcdefnty"])
def test_letters_that_mean_something_else_make_no_row_false(write, labels):
    assert [len(graph) for graph in labelled(write, *labels)] == [len(labels), 0]


def test_a_reviewed_file_is_known_whatever_the_case_of_its_titles(tmp_path):
    path = tmp_path / "reviewed.csv"
    rows = "a,r,b,0.9,2,yes\n'007,r,b,0.8,1,no\nc,r,b,0.7,1\n"
    path.write_text(f"Head,Relation,Tail,Confidence,Log Odds,Label\n{rows}")
    true, false = kgzl.KnowledgeGraph.read_true_and_false(path)
    assert (true.to_labels(), false.to_labels()) == ([("a", "r", "b")], [("007", "r", "b")])


def test_an_unjudged_suggestion_is_not_taken_for_true_once_columns_are_deleted(tmp_path):
    path = tmp_path / "reviewed.csv"
    path.write_text("head,relation,tail,confidence,label\na,r,b,0.9,yes\nc,r,b,0.7,\n")
    with pytest.raises(ValueError, match="line 3: the label '' is neither true nor false"):
        kgzl.KnowledgeGraph.read(path)

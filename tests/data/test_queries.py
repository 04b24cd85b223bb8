import pytest

from kgzl.data import Query, read_labels, read_pairs, read_queries

FOR_TAIL, FOR_HEAD = Query("Léa M", "lives in", None), Query(None, "knows", "007")


@pytest.fixture
def file(tmp_path):
    def write(content, name="input.txt"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("content", "queries"),
    [
        ("Léa M\tlives in\n" * 2, [FOR_TAIL] * 2),
        ("Léa M,lives in,\n,knows,007\n", [FOR_TAIL, FOR_HEAD]),
        ("\tknows\t007\nLéa M\tlives in\n", [FOR_HEAD, FOR_TAIL]),
        ("Léa M;lives in;?\n\n?;knows;007", [FOR_TAIL, FOR_HEAD]),
        ("? knows 007\n", [FOR_HEAD]),
        ("To do\nRelation,Subject,note\nlives in,Léa M,x\n", [FOR_TAIL]),
        ("entity,relation\nLéa M,lives in\n", [FOR_TAIL]),
        ("person,predicate\nLéa M,lives in\n", [FOR_TAIL]),
        ("s,p,o\nLéa M,lives in,\n", [FOR_TAIL]),
        ("relation,tail\nknows,007\n", [FOR_HEAD]),
        ("tail,relation,head\n007,knows\n,lives in,Léa M\n", [FOR_HEAD, FOR_TAIL]),
    ],
)
def test_queries(file, content, queries):
    assert read_queries(file(content)) == queries


@pytest.mark.parametrize("content", ["head,tail\na,b\n", "a,?,b\n", "head,relation,tail\na,,b\n"])
def test_a_query_may_ask_for_the_relation(file, content):
    assert read_queries(file(content)) == [("a", None, "b")]


def test_inputs_in_memory():
    assert read_queries([FOR_TAIL, FOR_HEAD, FOR_TAIL[:2]]) == [FOR_TAIL, FOR_HEAD, FOR_TAIL]
    frame = pytest.importorskip("pandas").DataFrame([FOR_TAIL, FOR_HEAD])
    assert read_queries(frame) == [FOR_TAIL, FOR_HEAD]
    assert read_pairs([(1, "b"), ("1", "b")]) == [("1", "b")]
    assert read_labels(["Paris, TX", 7]) == ["Paris, TX", "7"]


@pytest.mark.parametrize(
    "content",
    [
        "a b,c\nd,e\na b,c\n",
        "Target;Source\nc;a b\ne;d\n",
        "a b\tr\tc\nd\tr\te\n",
        "head,relation,tail,label\na b,r,c,yes\nx,r,y,no\nd,r,e,yes\n",
    ],
)
def test_pairs(file, content):
    assert read_pairs(file(content)) == [("a b", "c"), ("d", "e")]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("Paris, TX\n\n back pain \nParis, TX\n", "a.txt"),
        ("Candidate\nParis, TX\nback pain\n", "a.txt"),
        ("Our shortlist\n\nentity\nParis, TX\nback pain\n", "a.txt"),
        ('"Paris, TX"\nback pain\n', "a.csv"),
        ('name,ID\nx,"Paris, TX"\ny,back pain\n', "a.csv"),
        ('"Paris, TX"\n"back pain"\n', "a.jsonl"),
        ('["Paris, TX", "back pain"]', "a.json"),
    ],
)
def test_labels(file, content, name):
    assert read_labels(file(content, name)) == ["Paris, TX", "back pain"]


def test_a_label_is_not_taken_for_a_header_or_a_quote(file):
    assert read_labels(file('"5 prime\nentity\nthing\n')) == ['"5 prime', "entity", "thing"]
    assert read_labels(file("entity\nentity\nthing\n")) == ["entity", "thing"]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_queries, "", "holds no queries"),
        (read_queries, "a,r,\na,r,b\n", "line 2: a query has one open end"),
        (read_queries, "a,r,\n?,r,\n", "line 2: a query needs a head or a tail"),
        (read_queries, "head,relation\na,\n", "line 2: a query needs a relation, or else both"),
        (read_queries, "a\n", "line 1: expected 3 comma-separated cells but found 1"),
        (read_queries, "head,tail\na,\n", "line 2: a query needs a relation, or else both"),
        (read_pairs, "head,tail\n", "holds no pairs"),
        (read_pairs, "a,r,b\nc,s,d\n", "line 2: examples are of one relation"),
        (read_pairs, "a,b\nc,r,d\n", "line 2: expected 2 comma-separated cells but found 3"),
        (read_labels, "\n", "holds no labels"),
        (read_labels, "a\tb\n", "2 unnamed columns; add a header row that names entity"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(file, read, content, message):
    with pytest.raises(ValueError, match=f"input.txt.*{message}"):
        read(file(content))


def test_the_relation_that_examples_name_can_be_checked():
    named = []
    read_pairs([("a", "b")], check_relation=named.append)
    read_pairs([("a", "r", "b"), ("c", "r", "d")], check_relation=named.append)
    assert named == ["r"]

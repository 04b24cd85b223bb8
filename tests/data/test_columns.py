"""Which columns are the head, relation and tail, and whether the first row is a header."""

import random
import re
import shlex

import pytest

from kgzl import KnowledgeGraph, load_dataset

TREES = ["alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak", "pine", "yew"]


def draw(heads, relations, tails, size=60):
    rng = random.Random(0)
    rows = (tuple(str(rng.choice(pool)) for pool in (heads, relations, tails)) for _ in range(size))
    return list(dict.fromkeys(rows))


def numbered(prefix, count):
    return [f"{prefix}{n}" for n in range(count)]


GRAPHS = {
    "words": draw(TREES, ["shades", "outgrows", "adjoins"], TREES),
    "ids": draw(numbered("Q", 40), numbered("P", 5), numbered("Q", 40)),
    "numbers": draw(range(40), range(4), range(40)),
    "two kinds": draw(numbered("user", 20), ["buys", "views"], numbered("item", 20)),
    "one relation": [(f"n{n}", "next", f"n{n + 1}") for n in range(20)],
    "more relations than entities": draw(TREES[:6], [f"{tree}s" for tree in TREES], TREES[:6]),
}
FACTS = GRAPHS["words"]
every_graph = pytest.mark.parametrize("facts", GRAPHS.values(), ids=GRAPHS)


def read(source, columns=None):
    return KnowledgeGraph.read(source, columns).to_labels()


def offered(source):
    """Returns the one `--columns` in the message with which the source is refused."""
    with pytest.raises(ValueError, match="--columns") as refusal:
        read(source)
    [option] = re.findall(r"--columns ('[^']*'|\S+)[,.]", str(refusal.value))
    return shlex.split(option)[0].split(",")


def read_as_advised(source):
    try:
        return read(source)
    except ValueError:
        return read(source, offered(source))


@every_graph
@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 0, 2)])
@pytest.mark.parametrize("titles", [(), ("left", "verb", "right"), ("Col A", "Col B", "Col C")])
def test_three_columns_are_read_rightly_or_refused_with_the_right_choice(
    write, facts, order, titles
):
    rows = [[row[at] for at in order] for row in ([titles] if titles else []) + facts]
    assert read_as_advised(write(rows)) == facts


@every_graph
def test_the_usual_order_is_never_questioned(write, facts):
    for size in (1, 2, 3, 5, 10, 20, len(facts)):
        assert read(write(facts[:size])) == facts[:size]


def test_shared_labels_settle_the_order_but_counts_alone_do_not(write):
    assert read(write((h, t, r) for h, r, t in FACTS)) == FACTS
    assert read(write((r, h, t) for h, r, t in FACTS)) == FACTS
    assert offered(write((h, t, r) for h, r, t in GRAPHS["numbers"])) == ["1", "3", "2"]


@pytest.mark.parametrize(
    "facts",
    [
        [("hub", f"r{n}", f"e{n}") for n in range(30)],
        draw(numbered("p", 30), TREES[:6], ["yes", "no"]),
        [(f"a{n}", f"r{n}", f"b{n}") for n in range(30)],
        [("Q90", "P17", "Q91"), *((f"Q{n}", "P31", "Q50") for n in range(20))],
        [("e1", "rare", "other"), *GRAPHS["one relation"], ("e1", "next", "n0")],
        [("oak", "hosts", "moss"), *FACTS],
        [("ann", "likes", "tea"), ("bob", "lives_in", "new_york"), ("cy", "born_in", "san_jose")],
        [("cat", "has", "tail"), ("dog", "eats", "bone")],
        [("subject", "type", "object"), ("verb", "type", "word")],
        [("ann", "relationship", "bob"), ("bob", "relationship", "cy")],
        [
            ("x:knows", "x:type", "x:Property"),
            *draw(numbered("x:", 9), ["x:knows", "x:type"], "AB"),
        ],
    ],
)
def test_odd_graphs_keep_every_fact(write, facts):
    assert read(write(facts)) == facts


@pytest.mark.parametrize("facts", [FACTS, GRAPHS["ids"], GRAPHS["ids"][:3]])
def test_unknown_titles_are_no_fact_despite_a_stray_row_or_a_choice_by_position(write, facts):
    facts = [*facts, *[("zinc", "coats", "steel")] * (len(facts) > 3)]
    path = write([("plant", "effect", "victim"), *facts])
    assert offered(path) == ["plant", "effect", "victim"]
    assert read(path, ["plant", "effect", "victim"]) == read(path, [1, 2, 3]) == facts
    stated = write([("head", "relation", "tail"), ("plant", "effect", "victim"), *facts])
    assert read(stated) == [("plant", "effect", "victim"), *facts]


def test_a_title_may_be_an_entity_too(write):
    facts = [*GRAPHS["ids"], ("Q1", "P0", "thing")]
    assert read_as_advised(write([("item", "link", "thing"), *facts])) == facts


def test_the_relations_title_is_enough_for_three_columns(write):
    assert read(write([("tree", "other", "Relation"), ("a", "b", "r")])) == [("a", "r", "b")]


@pytest.mark.parametrize("facts", [FACTS, GRAPHS["ids"]])
@pytest.mark.parametrize(
    ("titles", "row"),
    [
        ("", "{n},{h},{r},{t},0.{n}5"),
        ("", "{h},{r},{t},survey"),
        ("", "k{n},{h},{t},{r}"),
        (",0,1,2", "{n},{h},{r},{t}"),
        ("key,a,b,verb,seen", "k{n},{h},{t},{r},2020-01-02"),
        ("source,target,weight,verb", "{h},{t},{n},{r}"),
        ("relation,one,other,weight", "{r},{h},{t},0.{n}5"),
        ("a,b,c,truth", "{h},{r},{t},1"),
    ],
)
def test_a_wider_table_is_refused_with_the_right_choice(write, facts, titles, row):
    rows = [row.format(n=n, h=h, r=r, t=t) for n, (h, r, t) in enumerate(facts)]
    path = write("\n".join([titles, *rows]).lstrip())
    assert read(path, offered(path)) == facts


@pytest.mark.parametrize(
    ("titles", "row", "message"),
    [
        ("", "{h},{t},{r},{r}2", "4 unnamed columns.* --columns, where 1 is"),
        ("source,target,weight", "{h},{t},{n}", "does not name the relation.* --columns, where"),
        ("Source,Target,Type,Label", "{h},{t},Directed,", "does not name the rel.*--columns, wh"),
        ("source,target,label", "{h},{t},1", "does not name the relation"),
        ("", "{h},{t},0.{n}5", "column 3 holds weights"),
        ("source,node1,relation,tail", "x,{h},{r},{t}", "both 'source' and 'node1' could be the h"),
        ("tree,relation,target,source", "{h},{r},{t},lab", "both 'source' and 'tree'"),
        ("", "{h},{r},{t},0", "and label for column 4, if that says which rows are false"),
        ("from,relation,predicate,to", "{h},x,{r},{t}", "both 'relation' and 'predicate'"),
    ],
)
def test_no_choice_is_offered_where_the_cells_do_not_show_one(write, titles, row, message):
    rows = [row.format(n=n, h=h, r=r, t=t) for n, (h, r, t) in enumerate(FACTS)]
    with pytest.raises(ValueError, match=message):
        read(write("\n".join([titles, *rows])))


@pytest.mark.parametrize(
    ("titles", "row"),
    [
        ("id,subject,predicate,object,relation,source", "e{n},{h},{r},{t},RO:1,lab"),
        ("id,node1,label,node2,source", "e{n},{h},{r},{t},lab"),
        ("node1,relation,node2,node1;label,source", "{h},{r},{t},x,lab"),
        (":START_ID,role,:END_ID,:TYPE,type", "{h},x,{t},{r},y"),
        ("from:START_ID(Tree),to:END_ID(Tree),:TYPE,since:int", "{h},{t},{r},{n}"),
        ("Source,Target,Type,Id,Label,timeset,Weight", "{h},{t},Directed,{n},{r},,1"),
        ("Source,Target,Type,Kind,Id,Label", "{h},{t},Directed,{r},{n},"),
        ("Source,Target,Type,Label,relation", "{h},{t},Directed,,{r}"),
        ("Source,Target,Label", "{h},{t},{r}"),
        ("source,target,type,label", "{h},{t},{r},1"),
        ("edge_id,source,target,relation,type", "{n},{h},{t},{r},x"),
        ("headName,headId,edgeType,tailId,tailName", "x,{h},{r},{t},y"),
        ("head,relation,tail,source,from,to", "{h},{r},{t},lab,1990,1999"),
        ("subject,edge_label,object,relation", "{h},{r},{t},RO:1"),
        ("~id,~label,weight,~from,~to", "e{n},{r},1,{h},{t}"),
        ("Our trees\n\ntree,relation,other", "{h},{r},{t}"),
        ("g,s,p,o", "x,{h},{r},{t}"),
        ("?s,?p,?o", '<{h}>,<{r}>,"{t}"@en'),
        ("h,t,r", "{h},{t},{r}"),
    ],
)
def test_the_titles_that_tools_write(write, titles, row):
    rows = [row.format(n=n, h=h, r=r, t=t) for n, (h, r, t) in enumerate(FACTS)]
    assert read(write("\n".join([titles, *rows]).replace(",", "\t"), "f.tsv")) == FACTS


def test_an_export_of_nodes_and_edges_in_one_table(write):
    nodes = [(n, ":Tree", "tall", "x", "", "", "") for n in range(70)]
    titles = ("_id", "_labels", "type", "source", "_start", "_end", "_type")
    graph = KnowledgeGraph.read(write([titles, *nodes, ("", "", "", "", 1, 2, "NEAR")]))
    assert (graph.to_labels(), graph.notes) == ([("1", "NEAR", "2")], ("70 node rows",))
    with pytest.raises(ValueError, match="line 72: the tail is empty"):
        read(write([titles, *nodes, ("", "", "", "", 1, "", "NEAR")]))


def test_an_undirected_edge_holds_both_ways(write):
    path = write("Source,Target,Type,Label\na,b,Undirected,near\nb,c,Directed,feeds\n")
    assert read(path) == [("a", "near", "b"), ("b", "feeds", "c"), ("b", "near", "a")]


@pytest.mark.parametrize("columns", [None, (1, 2, 3), ("subject", "predicate", "object")])
def test_a_negated_row_is_false(write, columns):
    content = "subject,predicate,object,negated\na,r,b,\na,r,c,True\na,r,d,false\na,r,e\n"
    data = load_dataset(write(content), columns)
    assert [tail for _, _, tail in data.train.to_labels()] == ["b", "d", "e"]
    assert data.false_triples("train").to_labels() == [("a", "r", "c")]
    with pytest.raises(ValueError, match="line 6: the negation 'NOT' is neither"):
        read(write(content + "a,r,f,NOT\n"), columns)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("head_type,head,relation,tail_type,tail\nuser,1,r,item,1\nuser,2,r,item,3", None),
        ("src_type,src_id,rel,dst_type,dst_id\nuser,1,r,item,1\nuser,2,r,item,3", None),
        (
            "x_type,x_id,verb,y_type,y_id\nuser,1,r,item,1\nuser,2,r,item,3",
            ("x_id", "verb", "y_id"),
        ),
        ("x_type,x_id,verb,y_type,y_id\nuser,1,r,item,1\nuser,2,r,item,3", (2, 3, 5)),
        (":START_ID(user),:TYPE,:END_ID(item)\n1,r,1\n2,r,3", None),
    ],
)
def test_types_keep_apart_ids_that_are_numbered_per_type(write, content, columns):
    assert read(write(content), columns) == [("user/1", "r", "item/1"), ("user/2", "r", "item/3")]


def test_columns_of_objects_and_lists_are_ignored():
    row = {"_id": {"oid": 1}, "subject": 1, "predicate": "r", "object": 2}
    assert read([row | {"subject_category": ["a"], "object_category": ["b"]}]) == [("1", "r", "2")]


def test_types_leave_names_alone(write):
    rows = ["head,head_type,relation,tail,tail_type", "oak,tree,r,7,age", "elm,tree,r,oak,plant"]
    assert read(write("\n".join(rows))) == [("oak", "r", "7"), ("elm", "r", "oak")]


@pytest.mark.parametrize(
    ("train", "valid", "columns"),
    [
        ([(h, t, r) for h, r, t in FACTS], "x,z,y", None),
        ([("tail", "relation", "head"), ("a", "r", "b")], "z,y,x", None),
        ([("n", "head", "relation", "tail"), (1, "a", "r", "b")], "1,x,y,z", None),
        (
            [("one", "two", "verb"), *((h, t, r) for h, r, t in FACTS)],
            "one,two,verb\nx,z,y",
            (1, 3, 2),
        ),
        ([("one", "two", "verb"), ("a", "b", "r")], "x,z,y", ("one", "verb", "two")),
        ([(h, t, r) for h, r, t in FACTS], "x,z,y,1\nx,x,y,-1", None),
        ([(h, t, r) for h, r, t in FACTS], "head,relation,tail\nx,y,z", None),
    ],
)
def test_train_settles_the_layout_of_a_folder(write, train, valid, columns):
    write(train, "train.csv")
    data = load_dataset(write(valid, "valid.csv").parent, columns)
    assert data.split("valid").to_labels() == [("x", "y", "z")]


def test_train_settles_that_there_is_no_header_and_that_ids_have_types(write):
    write(FACTS, "a/train.csv")
    for valid in ([("zinc", "coats", "steel"), *FACTS], [("oak", "hosts", "moss"), *GRAPHS["ids"]]):
        assert load_dataset(write(valid, "a/valid.csv").parent).split("valid").to_labels() == valid
    folder = write([("item", "link", "thing"), *GRAPHS["ids"]], "a/valid.csv").parent
    with pytest.raises(ValueError, match="line 1: this looks like a header, but not like train's"):
        load_dataset(folder).split("valid")

    titles = "head_type,head,relation,tail_type,tail\n"
    write(titles + "user,1,r,item,1", "b/train.csv")
    write("head,relation,tail\n1,r,2", "b/test.csv")
    data = load_dataset(write(titles + "user,1,r,item,2", "b/valid.csv").parent)
    assert data.split("valid").to_labels() == [("user/1", "r", "item/2")]
    with pytest.raises(ValueError, match=r"test\.csv lacks the types"):
        data.split("test")

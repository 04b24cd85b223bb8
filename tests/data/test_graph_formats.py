"""RDF, GraphML and networkx graphs."""

import json

import networkx
import pyoxigraph
import pytest

from kgzl import KnowledgeGraph, load_dataset

FACTS = {("oak", "shades", "fern"), ("oak", "feeds", "fern"), ("fern", "hides", "Zoë")}
IRIS = {tuple(f"http://x.test/{label}" for label in fact) for fact in FACTS}
RDF_XML = """<!DOCTYPE rdf:RDF [{}]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="x:">
<rdf:Description rdf:about="&e;a"><x:r rdf:resource="#b"/></rdf:Description></rdf:RDF>"""
GRAPHML = """<!DOCTYPE graphml [{}]><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<graph edgedefault="directed"><edge source="&e;a" target="b"/></graph></graphml>"""


def read(source, **options):
    return set(load_dataset(source, **options).train.to_labels())


def multigraph(attribute="relation", **others):
    return networkx.MultiDiGraph([(h, t, {attribute: r, **others}) for h, r, t in sorted(FACTS)])


@pytest.mark.parametrize(
    ("suffix", "syntax"),
    [(own, own) for own in ("nq", "trig", "n3", "rdf", "jsonld")]
    + [("owl", "rdf"), ("xml", "rdf"), ("owl", "ttl"), ("json", "jsonld")],
)
def test_every_syntax_of_rdf(write, suffix, syntax):
    graph = pyoxigraph.NamedNode("x:g") if syntax in ("nq", "trig") else None
    quads = [pyoxigraph.Quad(*map(pyoxigraph.NamedNode, fact), graph) for fact in IRIS]
    quads.append(pyoxigraph.Quad(quads[0].subject, quads[0].predicate, pyoxigraph.Literal("x")))
    content = pyoxigraph.serialize(quads, format=pyoxigraph.RdfFormat.from_extension(syntax))
    if suffix == "json":
        content = b'{"@graph": %b}' % content
    assert read(write(content, f"f.{suffix}")) == IRIS


def test_relative_iris_stay_as_written_in_every_file(write):
    for name in ("train.ttl", "sub/other.n3"):
        path = write("@prefix : <#> .\n:a :r <b>, </c>, <> .", name)
        assert read(path) == {("#a", "#r", "b"), ("#a", "#r", "/c"), ("#a", "#r", "<>")}


def test_what_a_formula_mentions_is_no_fact(write):
    graph = KnowledgeGraph.read(write("<a> <says> { <b> <r> <c> } .", "f.n3"))
    assert (graph.relations, graph.notes) == (["says"], ("1 N3 formula triple",))


def test_entities_may_abbreviate_iris(write):
    entities = '<!ENTITY x "x:"><!ENTITY e "&x;e">'
    assert read(write(RDF_XML.format(entities), "f.owl")) == {("x:ea", "x:r", "#b")}


@pytest.mark.parametrize(("name", "document"), [("f.owl", RDF_XML), ("f.graphml", GRAPHML)])
def test_xml_entities_are_not_fetched_and_cannot_grow(write, server, name, document):
    with pytest.raises(ValueError, match="kgzl fetches nothing"):
        read(write(document.format(f'<!ENTITY e SYSTEM "{server.url}e">'), name))
    outside = document.format('<!ENTITY e "x:">').replace(" [", f' SYSTEM "{server.url}dtd" [')
    assert len(read(write(outside, name))) == 1
    assert server.requests == []
    doubling = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(20))
    growing = f'<!ENTITY e0 "x">{doubling}<!ENTITY e "&e20;">'
    for entities in (growing, f"<!-- {growing} -->"):
        with pytest.raises(ValueError, match=r"over the limit|inside a comment"):
            read(write(document.format(entities), name))


def test_a_json_ld_context_is_not_fetched(write, server):
    (server.root / "context").write_text('{"@context": {"r": "x:r"}}')
    document = {"@context": f"{server.url}context", "@id": "x:a", "r": {"@id": "x:b"}}
    with pytest.raises(ValueError, match="put the context in the file"):
        read(write(json.dumps(document), "f.jsonld"))
    assert server.requests == []


def test_sparql_results_in_json(write):
    rows = [{v: {"type": "uri", "value": x} for v, x in zip("spo", f, strict=True)} for f in IRIS]
    document = {"head": {"vars": [*"spo"]}, "results": {"bindings": rows}}
    assert read(write(json.dumps(document), "f.srj")) == IRIS


@pytest.mark.parametrize(
    "graph",
    [
        multigraph(),
        multigraph("label", weight=0.5),
        multigraph("predicate", note="seen"),
        networkx.MultiDiGraph([(h, t, r, {}) for h, r, t in FACTS]),
    ],
)
def test_a_networkx_graph_and_its_files(tmp_path, write, graph):
    assert read(graph) == FACTS
    if any(attributes for *_, attributes in graph.edges.data()):
        networkx.write_graphml(graph, tmp_path / "f.graphml.gz")
        networkx.write_graphml(graph, tmp_path / "f.xml", encoding="latin-1")
        networkx.write_gexf(graph, tmp_path / "f.gexf")
        assert read(tmp_path / "f.graphml.gz") == read(tmp_path / "f.gexf") == FACTS
        assert read(tmp_path / "f.xml", encoding="latin-1") == FACTS
        assert read(write(json.dumps(networkx.node_link_data(graph)), "f.json")) == FACTS


def test_edge_attributes():
    assert read(multigraph(source="a survey")) == FACTS
    with pytest.raises(ValueError, match="--columns source,verb,target"):
        read(multigraph("verb"))
    assert read(multigraph("verb"), columns=["source", "verb", "target"]) == FACTS
    graph = multigraph()
    graph.add_edge("oak", "elm", relation="shades", negated=True)
    assert read(graph) == FACTS


def test_an_undirected_graph_without_relations(write):
    graph = networkx.Graph([(1, 2, {"weight": 3})])
    assert read(graph) == {("1", "linked to", "2"), ("2", "linked to", "1")}
    edges = [{"source": 1, "target": 2, "type": "near"}]
    path = write(json.dumps({"directed": False, "nodes": [], "links": edges}), "f.json")
    assert read(path) == {("1", "near", "2"), ("2", "near", "1")}

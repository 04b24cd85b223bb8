"""networkx graphs, and the GraphML and GEXF files that networkx reads."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kgzl.data.readers.files import fault
from kgzl.data.readers.formats import xml_text
from kgzl.data.readers.grid import Grid
from kgzl.data.readers.layout import Layout
from kgzl.data.readers.titles import TITLES, title_key

ONLY_RELATION = "linked to"  # of a graph whose edges carry no text
END_KEYS = {title_key(title) for part in ("head", "tail") for title in TITLES[part]}
RELATION_KEYS = set(map(title_key, TITLES["relation"]))


def read(path: Path, layout: Layout, encoding: str | None) -> Grid:
    import networkx
    from networkx.readwrite.graphml import GraphMLReader

    data = xml_text.read(path, encoding)
    is_gexf = xml_text.root_of(path, data) == "gexf"
    try:
        if is_gexf:
            graphs = [networkx.read_gexf(io.BytesIO(data))]
        else:
            # Unlike `read_graphml`, this gives every graph in the file and keeps parallel edges.
            graphs = [*GraphMLReader(force_multigraph=True)(string=data)]
            graphs = graphs or [networkx.parse_graphml(data.decode(), force_multigraph=True)]
    except (networkx.NetworkXError, SyntaxError, ValueError, KeyError, TypeError) as error:
        raise fault(path, f"networkx cannot read it ({error})") from error
    return from_graphs(str(path), graphs, keys_are_ids=True)


def from_graphs(source: str, graphs: Sequence[Any], keys_are_ids: bool = False) -> Grid:
    """Returns a row for each edge: `source`, `target` and the edge's attributes.

    A multigraph's keys name the relations if no attribute does, unless each is only an id.
    """
    rows, keys = [], []
    for graph in graphs:
        defaults = graph.graph.get("edge_default") or {}
        edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges.data()
        for head, tail, *key, attributes in edges:
            ends = [(head, tail)] if graph.is_directed() else [(head, tail), (tail, head)]
            rows += [(*pair, defaults | attributes) for pair in ends]
            keys += [key[0] if key else None] * len(ends)
    names = dict.fromkeys(name for _, _, attributes in rows for name in attributes)
    columns = {
        str(name): [attributes.get(name) for _, _, attributes in rows]
        for name in names
        if title_key(str(name)) not in {*END_KEYS, "id", "networkxkey"}
    }
    has_text = any(isinstance(value, str) for column in columns.values() for value in column)
    if RELATION_KEYS.isdisjoint(map(title_key, columns)):
        edge_count = sum(graph.number_of_edges() for graph in graphs)
        are_names = all(isinstance(key, str) for key in keys)
        if are_names and not (keys_are_ids and len(set(keys)) == edge_count):
            columns["relation"] = keys
        elif not has_text:
            columns["relation"] = [ONLY_RELATION] * len(rows)
    heads, tails = [row[0] for row in rows], [row[1] for row in rows]
    titles = ["source", "target", *columns]
    return Grid(source, [heads, tails, *columns.values()], titles=titles, unit="edge")

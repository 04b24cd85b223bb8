"""RDF in the syntaxes that pyoxigraph reads. Labels are whole IRIs, and literals are left out."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kgzl.data.readers.files import check_size, fault, read_utf8, suffix_of
from kgzl.data.readers.formats import xml_text
from kgzl.data.readers.grid import Grid, note
from kgzl.data.readers.layout import Layout

BATCH_TRIPLES = 2**14  # held as Python strings at once
SYNTAXES = {
    ".nt": "N_TRIPLES",
    ".nq": "N_QUADS",
    ".ttl": "TURTLE",
    ".trig": "TRIG",
    ".n3": "N3",
    ".jsonld": "JSON_LD",
    **dict.fromkeys([".rdf", ".rdfs", ".owl"], "RDF_XML"),
}
# Relative IRIs need a base. It is taken off again, so that the files of a folder share labels.
BASE = "kgzl://relative/iri/"
XML_START = re.compile(rb"\s*<(!|\?|[\w:.-]+\s|[\w.-]+>|rdf:)")
WRITTEN_BLANKS = r"(?:_:|nodeID\s*=\s*[\"'])([^\s,;()\[\]{}<>\"'#]*[\w-])"


def read(path: Path, layout: Layout, encoding: str | None) -> Grid:
    import pyarrow as pa

    left_out: Counter[str] = Counter()
    labels = _labels(path, encoding, left_out)
    batches, size, rows = [], 0, 0
    try:
        while batch := list(itertools.islice(labels, 3 * BATCH_TRIPLES)):
            batches.append([pa.array(batch[part::3], pa.large_string()) for part in range(3)])
            # Prefixes let a small file stand for much more text.
            size, rows = size + sum(own.nbytes for own in batches[-1]), rows + len(batch) // 3
            check_size(path, size=size, rows=rows)
    except SyntaxError as error:
        cause = re.sub(r"^Parser error .*?: ", "", error.msg).rstrip(".")
        if "LoadDocumentCallback" in cause:
            cause = "its @context is a link, which kgzl does not fetch; put the context in the file"
        else:
            cause = f"this is not valid RDF ({cause})"
        raise fault(path, cause, f"line {error.lineno}" if error.lineno else None) from error
    columns = [pa.chunked_array([own[i] for own in batches], pa.large_string()) for i in range(3)]
    notes = tuple(text for kind, count in left_out.items() for text in note(count, kind))
    columns = list(map(_without_base, columns))
    titles = ["subject", "predicate", "object"]
    return Grid(str(path), columns, titles=titles, unit="triple", notes=notes)


def _labels(path: Path, encoding: str | None, left_out: Counter[str]) -> Iterator[str]:
    """The subject, predicate and object of each triple that joins two nodes."""
    from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

    syntax = SYNTAXES.get(suffix_of(path), "JSON_LD" if suffix_of(path) == ".json" else "RDF_XML")
    data = xml_text.read(path, encoding) if syntax == "RDF_XML" else read_utf8(path, encoding)
    if syntax == "RDF_XML" and not XML_START.match(data):  # ontologies are saved as Turtle too
        syntax = "TURTLE"
    if syntax == "RDF_XML" and xml_text.root_of(path, data) != "RDF":
        # Any other XML would be read as triples of its tags.
        raise fault(path, "this XML is not RDF/XML or GraphML; save it as one, or as Turtle")
    is_by_line = syntax in ("N_TRIPLES", "N_QUADS")
    written = () if is_by_line else set(re.findall(WRITTEN_BLANKS, data.decode()))
    anonymous: dict[str, str] = {}

    def name_blank(node: BlankNode) -> str:
        if is_by_line or node.value in written:
            return str(node)
        # The parser names [ ] at random, and no other file can mean the same node.
        return anonymous.setdefault(node.value, f"_:{path.name}#{len(anonymous) + 1}")

    # Published dumps have IRIs that a strict parser refuses, and here they are only labels.
    base = None if is_by_line else BASE
    for quad in parse(data, getattr(RdfFormat, syntax), base_iri=base, lenient=True):
        tail = quad.object
        if syntax == "N3" and isinstance(quad.graph_name, BlankNode):
            left_out["N3 formula triple"] += 1  # it is mentioned, and not asserted
        elif isinstance(tail, NamedNode | BlankNode):
            head = quad.subject
            yield name_blank(head) if isinstance(head, BlankNode) else head.value
            yield quad.predicate.value
            yield name_blank(tail) if isinstance(tail, BlankNode) else tail.value
        else:
            left_out["RDF literal" if isinstance(tail, Literal) else "RDF triple term"] += 1


def _without_base(iris: Any) -> Any:
    import pyarrow.compute as pc

    if not pc.any(pc.starts_with(iris, "kgzl:")).as_py():
        return iris
    for pattern, replacement in [(f"^{BASE}$", "<>"), (f"^{BASE}", ""), ("^kgzl://relative", "")]:
        iris = pc.replace_substring_regex(iris, pattern, replacement, max_replacements=1)
    return iris

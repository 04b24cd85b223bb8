"""N-Triples and Turtle. Labels are whole IRIs, and literals are not entities."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from kgzl.data.readers.files import check_size, fault, read_utf8, suffix_of
from kgzl.data.readers.grid import Grid, note
from kgzl.data.readers.layout import Layout

BATCH_TRIPLES = 2**14  # held as Python strings at once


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
        raise fault(path, f"this is not valid RDF ({cause})", f"line {error.lineno}") from error
    columns = [pa.chunked_array([own[i] for own in batches], pa.large_string()) for i in range(3)]
    notes = tuple(text for kind, count in left_out.items() for text in note(count, kind))
    titles = ["subject", "predicate", "object"]
    return Grid(str(path), columns, titles=titles, unit="triple", notes=notes)


def _labels(path: Path, encoding: str | None, left_out: Counter[str]) -> Iterator[str]:
    """The subject, predicate and object of each triple that joins two nodes."""
    from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

    data = read_utf8(path, encoding)
    is_turtle = suffix_of(path) == ".ttl"
    written = set(re.findall(r"_:([^\s,;()\[\]<>\"#]*[\w-])", data.decode())) if is_turtle else ()
    anonymous: dict[str, str] = {}

    def name_blank(node: BlankNode) -> str:
        if not is_turtle or node.value in written:
            return str(node)
        # The parser names [ ] at random, and no other file can mean the same node.
        return anonymous.setdefault(node.value, f"_:{path.name}#{len(anonymous) + 1}")

    # Published dumps have IRIs that a strict parser refuses, and here they are only labels.
    for triple in parse(data, RdfFormat.TURTLE if is_turtle else RdfFormat.N_TRIPLES, lenient=True):
        tail = triple.object
        if isinstance(tail, NamedNode | BlankNode):
            head = triple.subject
            yield name_blank(head) if isinstance(head, BlankNode) else head.value
            yield triple.predicate.value
            yield name_blank(tail) if isinstance(tail, BlankNode) else tail.value
        else:
            left_out["RDF literal" if isinstance(tail, Literal) else "RDF triple term"] += 1

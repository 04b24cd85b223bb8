"""Prepares XML for its parser, and refuses entities that would be fetched or grow without bound."""

import re
from contextlib import suppress
from pathlib import Path
from xml.parsers import expat

from kgzl.data.readers.files import check_size, fault, read_utf8

MAX_ENTITY_CHARACTERS = 10_000  # they abbreviate IRIs
REFERENCE = re.compile(r"&([^\s&;]+);")


class _AtRoot(Exception):
    """Stops the parser, since everything that is checked comes before the first element."""


def read(path: Path, encoding: str | None) -> bytes:
    """Returns the file as UTF-8, without the declaration that may name its former encoding."""
    return re.sub(rb"\A\s*<\?xml\s[^>]*>", b"", read_utf8(path, encoding))


def root_of(path: Path, data: bytes) -> str:
    """Returns the name of the first element, without its prefix, after checking the entities."""
    sizes: dict[str, int] = {}
    names = []

    def declare(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None or is_parameter:
            raise fault(path, f"the entity {name!r} is not plain text, and kgzl fetches nothing")
        sizes[name] = len(value) + sum(sizes.get(other, 0) for other in REFERENCE.findall(value))
        if sizes[name] > MAX_ENTITY_CHARACTERS:
            raise fault(
                path, f"an entity is over the limit of {MAX_ENTITY_CHARACTERS:,} characters"
            )

    def start(name: str, _: object) -> None:
        names.append(name.rpartition(":")[2])
        raise _AtRoot

    parser = expat.ParserCreate()
    parser.EntityDeclHandler, parser.StartElementHandler = declare, start
    try:
        with suppress(_AtRoot):
            parser.Parse(data, True)
    except expat.ExpatError as error:
        raise fault(path, f"this is not valid XML ({error})") from error
    # pyoxigraph also obeys declarations that expat skips, such as those in a comment.
    if data.count(b"<!ENTITY") > len(sizes):
        raise fault(path, "an entity is declared twice, out of place or inside a comment")
    check_size(path, size=len(data) + data.count(b"&") * max(sizes.values(), default=0))
    return names[0]

"""The commands that need no model, and so no torch."""

import json
from argparse import Namespace

from kgzl.cli.arguments import pick
from kgzl.data import api


def inspect(arguments: Namespace) -> None:
    found = api.inspect(arguments.data, **pick(arguments, "columns", "encoding"))
    print(json.dumps(found.to_dict(), indent=2) if arguments.json else found)


def split(arguments: Namespace) -> None:
    options = pick(arguments, "valid", "test", "seed", "columns", "encoding")
    print(api.split(arguments.data, arguments.by, arguments.out, **options))

"""The `report` command."""

from argparse import Namespace


def report(arguments: Namespace) -> None:
    from kgzl.report import write  # imports matplotlib, which no other command needs

    names = "split", "head", "relation", "out", "columns", "device"
    options = {name: getattr(arguments, name) for name in names}
    print(f"Wrote {write(arguments.folder, arguments.data, **options)}")

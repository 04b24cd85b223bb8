"""The `kgzl` command. Results go to standard output; progress and errors, to standard error."""

import gc
import importlib
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence

from kgzl.cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        _import_command(arguments.command)(arguments)
    except (ValueError, OSError, FloatingPointError) as error:
        print(f"kgzl: {_sentence(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("kgzl: interrupted.", file=sys.stderr)
        return 130
    return 0


def _import_command(name: str) -> Callable[[Namespace], None]:
    """Imports make objects that last, so looking for garbage among them only wastes time."""
    gc.disable()
    try:
        module = "data_commands" if name in ("inspect", "split") else "commands"
        return getattr(importlib.import_module(f"kgzl.cli.{module}"), name)
    finally:
        gc.freeze()
        gc.enable()


def _sentence(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)

"""The `kgzl` command. Results go to standard output; progress and errors, to standard error."""

import gc
import importlib
import io
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence

from kgzl.cli.arguments import build_parser

LABEL_OPTIONS = ("head", "relation", "tail", "of_type", "description", "types", "columns")


def main(argv: Sequence[str] | None = None) -> int:
    _write_utf8()
    arguments = build_parser().parse_args(argv)
    _decode_labels(arguments)
    try:
        _import_command(arguments.command)(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # a reader such as `head` has seen enough
        # Python flushes the stream again at exit, and would report the same error there.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, FloatingPointError) as error:
        print(f"kgzl: {_sentence(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("kgzl: interrupted.", file=sys.stderr)
        return 130
    return 0


def _write_utf8() -> None:
    """Makes the output UTF-8 like kgzl's files, since a locale may lack a label's letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _decode_labels(arguments: Namespace) -> None:
    """Reads as UTF-8 the bytes of a label that the locale could not. Paths stay as they are."""

    def decode(text: str) -> str:
        return text.encode(errors="surrogateescape").decode(errors="replace")

    for name in LABEL_OPTIONS:
        if given := getattr(arguments, name, None):
            decoded = decode(given) if isinstance(given, str) else list(map(decode, given))
            setattr(arguments, name, decoded)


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

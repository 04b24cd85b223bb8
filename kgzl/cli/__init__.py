"""The `kgzl` command. Results go to standard output; progress and errors, to standard error."""

import sys
from collections.abc import Sequence

from kgzl.cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        from kgzl.cli import commands  # imports torch, which --help has no need of

        getattr(commands, arguments.command)(arguments)
    except (ValueError, OSError, FloatingPointError) as error:
        print(f"kgzl: {_sentence(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("kgzl: interrupted.", file=sys.stderr)
        return 130
    return 0


def _sentence(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)

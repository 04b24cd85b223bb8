"""Tells a report that kgzl wrote, and so may replace or remove, from a user's own file."""

from pathlib import Path

REPORT = "report.html"  # in the model's folder
OPENING = b"<!DOCTYPE html>\n<!-- Written by kgzl report, which may replace this file. -->\n"


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(OPENING)) == OPENING

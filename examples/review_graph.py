"""Finds what is missing and what is wrong in the UMLS graph, corrects it, and updates the model.

No person reviews anything here. The program plants errors, and labels a row false if it planted
it, and true if the valid split has it. Of any other row it knows nothing, so that gets no label.
"""

import argparse
import csv
import random
from pathlib import Path

from common import open_data, unused_folder

import kgzl
from kgzl.data import Dataset

PLANTED, SUGGESTED, SUSPECTED, SHOWN = 50, 200, 50, 3
Fact = tuple[str, str, str]


def make_up_errors(data: Dataset, seed: int) -> set[Fact]:
    """Gives facts another tail of their relation, such that no split has the result."""
    facts, draw = data.train.to_labels(), random.Random(seed)
    true = {fact for split in data.splits for fact in data.split(split).to_labels()}
    errors: set[Fact] = set()
    while len(errors) < PLANTED:
        head, relation, _ = draw.choice(facts)
        tail = draw.choice(sorted({t for _, r, t in facts if r == relation}))
        if (head, relation, tail) not in true:
            errors.add((head, relation, tail))
    return errors


def fill_in_labels(source: Path, labels: dict[Fact, str]) -> Path | None:
    """Does what you would do in a spreadsheet: adds a column, and fills it where it can."""
    with source.open(encoding="utf-8-sig", newline="") as file:
        titles, *rows = csv.reader(file)
    labelled = [[*row, labels.get(tuple(row[:3]), "")] for row in rows]
    count = sum(bool(row[-1]) for row in labelled)
    target = source.with_stem(f"{source.stem}-labelled")
    with target.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([[*titles, "label"], *labelled])
    print(f"{target}: {count} of {len(rows)} rows get a label.")
    return target if count else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="a new folder (default: in runs/)")
    parser.add_argument("--seed", type=int, default=0, help="of the planted errors")
    arguments = parser.parse_args()

    name, data = open_data("umls")
    out = arguments.out or unused_folder(f"{name}-review")
    errors = make_up_errors(data, arguments.seed)
    model = kgzl.pretrained(data.train.to_labels() + sorted(errors))
    model.save(folder := out / "model")
    print(f"{data.name}: {model.graph.describe()}. This program planted {PLANTED} of the triples.")

    print("\n1. Complete: the likeliest missing facts")
    missing = model.complete(SUGGESTED)
    missing.save(out / "missing.csv")
    print(model.check(missing[:SHOWN], explain=True))

    print(f"\n2. Audit: of the {SUSPECTED} least likely facts, those with the surest replacement")
    suspects = model.audit(SUSPECTED)
    suspects.save(out / "suspects.csv")
    suspects.sort(key=lambda row: row.replacement_confidence or 0, reverse=True)
    print(*suspects.to_table().splitlines()[: 1 + 2 * SHOWN], sep="\n")
    print("A true fact that is unusual looks as suspect as an error, so each needs a verdict.")

    print("\n3. Correct: true if the valid split has the fact, and false if it was planted")
    labels = dict.fromkeys(data.split("valid").to_labels(), "true") | dict.fromkeys(errors, "false")
    files = [fill_in_labels(out / file, labels) for file in ("missing.csv", "suspects.csv")]
    print("The other rows stay undecided: a fact that no split has may still be true.")

    print("\n4. Update: true rows join the graph, and false ones leave it and are never suggested")
    for file in filter(None, files):
        added, removed = kgzl.update(folder, add=file)
        print(f"{file}: {added} added, {removed} removed.")
    left = errors.intersection(kgzl.load(folder).graph.to_labels())
    print(f"Planted errors left in the graph: {len(left)} of {PLANTED}.")
    print(f"\nFor another round, try `kgzl audit {folder} --explain`.")


if __name__ == "__main__":
    main()

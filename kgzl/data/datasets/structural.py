"""Converts a published graph that has no text, whichever way its files are laid out."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kgzl.data.datasets.download import PinnedFile
from kgzl.data.datasets.published import fetch_archived_splits, fetch_rows
from kgzl.data.folder_contents import SPLITS
from kgzl.data.folders import Tables

ONLY_TRAIN = ("train",) * 3

Fact = tuple[str, ...]


@dataclass(frozen=True)
class Graph:
    """A published graph.

    Attributes:
        files: its files of triples, or one archive of train.txt, valid.txt and test.txt.
        splits: the split that each of those files goes into.
        order: where a row has its head, relation and tail.
        separator: what stands between those.
        relation_names: JSON that gives each relation a `label`.
        false_files: triples that are known to be false, for valid and for test.
    """

    files: Sequence[PinnedFile]
    splits: Sequence[str] = SPLITS
    order: Sequence[int] = (0, 1, 2)
    separator: str = "\t"
    relation_names: PinnedFile | None = None
    false_files: Sequence[PinnedFile] = ()

    def download_tables(self) -> Tables:
        """Returns its distinct facts, less held-out ones that train has or lacks a label of."""
        splits = self._fetch_facts()
        entities = {end for fact in splits["train"] for end in fact[::2]}
        relations = {relation for _, relation, _ in splits["train"]}
        train = splits.pop("train")
        tables = {"train": list(train)}
        for split, facts in splits.items():
            answerable = (f for f in facts if f[1] in relations and entities.issuperset(f[::2]))
            tables[split] = [fact for fact in answerable if fact not in train]
        for split, file in zip(SPLITS[1:], self.false_files, strict=False):
            true = [(*fact, "1") for fact in tables[split]]
            tables[split] = true + [(*row, "-1") for row in fetch_rows(file)]
        if self.relation_names:
            texts = json.loads(self.relation_names.fetch())
            names = [(label, texts[label]["label"]) for label in sorted(relations)]
            tables["relations"] = [("id", "name"), *names]
        return {**tables}

    def _fetch_facts(self) -> dict[str, dict[Fact, None]]:
        """Returns each split's facts, in their published order and without repeats."""
        if self.files[0].path.endswith(".tar.gz"):
            contents = list(fetch_archived_splits(self.files[0]).values())
        else:
            contents = [fetch_rows(file, self.separator) for file in self.files]
        splits: dict[str, dict[Fact, None]] = defaultdict(dict)
        for split, rows in zip(self.splits, contents, strict=False):
            splits[split] |= dict.fromkeys(
                (*(row[at].strip() for at in self.order),) for row in rows
            )
        return splits

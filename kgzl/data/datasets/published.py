"""What the converters of published data sets have in common."""

import io
import tarfile
from collections.abc import Mapping

from kgzl.data.datasets.download import PinnedFile
from kgzl.data.folder_contents import SPLITS
from kgzl.data.folders import Tables
from kgzl.data.readers.text_tables import EntityText

# Repositories that hold files of more than one data set, each at its pinned commit.
CMR = "OreOZhao/CMR/3c0999a0ca299e6ba96a18685ee71a1650113c0f"
CONVE = "TimDettmers/ConvE/f3c0eb286025410fa5b4c04696c918264163d0ca"
KG_BERT = "yao8839836/kg-bert/0b8f625108efcb9b43603b6840f2548ff3d3c973"

Splits = dict[str, list[list[str]]]


def pin(folder: str, blob_ids: Mapping[str, str]) -> list[PinnedFile]:
    return [PinnedFile(f"{folder}/{name}", blob_id) for name, blob_id in blob_ids.items()]


def fetch_rows(file: PinnedFile, separator: str = "\t") -> list[list[str]]:
    return _rows(file.fetch(), separator)


def fetch_splits(files: list[PinnedFile]) -> Splits:
    """From the train, valid and test files, in that order."""
    return {split: fetch_rows(file) for split, file in zip(SPLITS, files, strict=True)}


def fetch_archived_splits(file: PinnedFile) -> Splits:
    """From a tar archive of train.txt, valid.txt and test.txt."""
    with tarfile.open(fileobj=io.BytesIO(file.fetch())) as archive:
        members = {m.name: content.read() for m in archive if (content := archive.extractfile(m))}
    return {split: _rows(members[f"{split}.txt"]) for split in SPLITS}


def fetch_mapping(file: PinnedFile) -> dict[str, str]:
    """The second cell of each row by its first. Some files open with a lone count of their rows."""
    return {row[0]: row[1].strip() for row in fetch_rows(file) if len(row) > 1}


def with_texts(
    splits: Splits, texts: Mapping[str, EntityText], relation_names: Mapping[str, str]
) -> Tables:
    """The splits, and the text of only those entities and relations that they use."""
    rows = [row for split in splits.values() for row in split]
    entities = [("id", "name", "description", "types")]
    for entity in sorted({row[end] for row in rows for end in (0, 2)}):
        text = texts[entity]
        entities.append((entity, text.name, text.description, "|".join(text.types)))
    relations = [("id", "name")]
    relations += [(label, relation_names[label]) for label in sorted({row[1] for row in rows})]
    return {**splits, "entities": entities, "relations": relations}


def _rows(data: bytes, separator: str = "\t") -> list[list[str]]:
    # Split as bytes, since text would also break at Unicode's line separators.
    return [line.decode().split(separator) for line in data.splitlines()]

"""Tells which part of a data set each file in a folder is, by its name."""

import re
from collections import defaultdict
from pathlib import Path

from kgzl.data.readers.files import suffix_of, unpacked_name
from kgzl.data.readers.formats import READERS, openke
from kgzl.data.readers.formats.frames import Shards, parquet_files

SPLITS = ("train", "valid", "test")
TEXT_TABLES = ("entities", "relations")
STEMS = {
    **{stem: stem for stem in (*SPLITS, *TEXT_TABLES, "candidates")},
    **dict.fromkeys(["dev", "val", "validation"], "valid"),
    # The names in the folders of InGram, ULTRA and the ILPC challenge.
    "transductive_train": "train",
    "transductive_valid": "valid",
    **dict.fromkeys(["inference", "inference_graph", "msg"], "inference"),
    **dict.fromkeys(["inference_validation", "inference_valid", "inf_valid"], "valid"),
    **dict.fromkeys(["inference_test", "inf_test"], "test"),
}
# As in train_tasks.json, NELL.dev_tasks.json and test_candidates.json.
PUBLISHED_NAME = re.compile(r"(?:[^.]+\.)?([a-z]+)(?:_tasks|(_candidates))\.json")
SHARD_NAME = re.compile(r"([a-z]+)-\d+-of-\d+(-\w+)?\.parquet")  # as Hugging Face names them


def find_parts(folder: Path) -> dict[str, Path | Shards]:
    """Returns each part's file. A folder of nothing but Parquet parts is one table, `train`."""
    parts: dict[str, Path | Shards] = {}
    fallbacks: dict[str, Path | Shards] = {}  # a plain file of the same part comes before these
    shards: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(folder.iterdir()):
        shard = SHARD_NAME.fullmatch(unpacked_name(path))
        if stem := STEMS.get(openke.split_of(path) or ""):
            fallbacks[stem] = path
        elif shard and shard[1] in STEMS:
            shards[STEMS[shard[1]]].append(path)
        elif (stem := _part_in(path)) and path.is_dir():
            fallbacks |= {stem: path} if parquet_files(path) else {}
        elif stem and path.is_file() and (other := parts.setdefault(stem, path)) != path:
            raise ValueError(f"{folder} has both {getattr(other, 'name', other)} and {path.name}.")
    parts = fallbacks | {stem: Shards(folder, files) for stem, files in shards.items()} | parts
    if not parts and _are_parts_of_one_table(folder):
        return {"train": folder}
    if "train" not in parts:
        raise FileNotFoundError(f"{folder} has no train file, such as train.tsv.")
    return parts


def _are_parts_of_one_table(folder: Path) -> bool:
    """Writers number the parts, or sort them into folders. Other names mean other tables."""
    files = parquet_files(folder)
    names = (path.stem for path in files if path.parent == folder)
    return bool(files) and (len(files) == 1 or all(re.search(r"\d", name) for name in names))


def _part_in(path: Path) -> str | None:
    name, suffix = unpacked_name(path), suffix_of(path)
    published = PUBLISHED_NAME.fullmatch(name)
    stem, ending = published.groups("") if published else (name.removesuffix(suffix), "")
    return STEMS[stem] + ending if stem in STEMS and suffix in READERS else None

"""NELL-ZS (Qin et al. 2020, from NELL), converted from its published task files."""

import json

from kgzl.data.datasets.download import PinnedFile
from kgzl.data.folders import Tables

_FOLDER = (
    "China-UK-ZSL/Resources_for_KZSL/c075225a5786071dcc5ad5faf9bc470fad8338a7"
    "/ZS_KGC/Ontological_Schema/data_process/ori_data"
)
FILES = {
    split: PinnedFile(f"{_FOLDER}/NELL.{stem}_tasks.json", blob_id)
    for split, stem, blob_id in [
        ("train", "train", "9948a1da862b21e506fe48543068e6bf794445c3"),
        ("valid", "dev", "605acb51f7f92c7315cda7af849c471d73565d46"),
        ("test", "test", "bbf3b7d4cb93ab5a38c6121426b110e2848cd244"),
    ]
}


def download_tables() -> Tables:
    """The three splits, and for each held-out relation every entity of one of its tails' types."""
    tasks = {split: json.loads(file.fetch()) for split, file in FILES.items()}
    splits = {
        split: [triple for triples in by_relation.values() for triple in triples]
        for split, by_relation in tasks.items()
    }
    entities = sorted({end for rows in splits.values() for row in rows for end in row[::2]})
    types = [_type_of(entity) for entity in entities]
    candidates = [("relation", "entity")]
    for relation, triples in sorted({**tasks["valid"], **tasks["test"]}.items()):
        tail_types = {_type_of(tail) for _, _, tail in triples}
        pool = (entity for entity, kind in zip(entities, types, strict=True) if kind in tail_types)
        candidates += [(relation, entity) for entity in pool]
    return {**splits, "candidates": candidates}


def _type_of(entity: str) -> str:
    """The second part of a label such as concept:city:paris. Bare labels share one type."""
    return entity.partition(":")[2].partition(":")[0]

"""HumanWiki-Ind (Luo et al. 2024, from Rosso et al. 2021), with its Wikidata text."""

import json

from kgzl.data.datasets.published import fetch_mapping, fetch_splits, pin, with_texts
from kgzl.data.folders import Tables
from kgzl.data.readers.text_tables import EntityText

_FOLDER = "lrlbbzl/PReSA/4d399aca1f327ad57033db63eceb080562509b54/data/humans_wikidata_ind"
_SPLITS = pin(
    _FOLDER,
    {
        "train.txt": "b1ff9b9bef03b4e0321693b4a2663f994ac3fbcd",
        "valid.txt": "67d5afa10296c210d06759d97ae96f84f3d7730f",
        "test.txt": "375792e4feb27a6e47f3e6fb4c52337fb4f7cddf",
    },
)
_NAMES, _DESCRIPTIONS, _TYPES, _RELATIONS = pin(
    _FOLDER,
    {
        "humanwiki_mid2name.txt": "78ace9fb18cda6a7db2ff353ff7f96de1ea667a5",
        "humanwiki_mid2description.txt": "9de7a2afdb05be65c19757408aed70648a60abf3",
        "entity2type.json": "62499b9fec831c14177b63012231e896afd8e33c",
        "relations.json": "0037235add6aca50fc76fe975ae0dab69989c9db",
    },
)


def download_inductive_tables() -> Tables:
    descriptions, types = fetch_mapping(_DESCRIPTIONS), json.loads(_TYPES.fetch())
    texts = {
        entity: EntityText(name, descriptions[entity], tuple(types[entity]))
        for entity, name in fetch_mapping(_NAMES).items()
    }
    return with_texts(fetch_splits(_SPLITS), texts, json.loads(_RELATIONS.fetch()))

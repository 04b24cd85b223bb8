"""FB15k-237 (Toutanova and Chen 2015) and its inductive split (Daza et al. 2021)."""

import json

from kgzl.data.datasets import published
from kgzl.data.datasets.download import PinnedFile
from kgzl.data.datasets.published import CMR, CONVE, KG_BERT, Splits, fetch_mapping, pin
from kgzl.data.folders import Tables
from kgzl.data.readers.text_tables import EntityText

_ARCHIVE = PinnedFile(f"{CONVE}/FB15k-237.tar.gz", "d87987f1028474a0aacd7739d88ef2c2a3a9a7b9")
_INDUCTIVE = pin(
    f"{CMR}/data/FB15k237_ind",
    {
        "train.txt": "81c654dce0543ed8cbe7f6d0c4596f4fc6d53ef0",
        "valid.txt": "2abc3605f5bdb3d4e99f4163afc49966daf6019e",
        "test.txt": "ba52f81478f61c77030ffc3473d26edc6b56c9ef",
    },
)
_NAMES, _RELATIONS = pin(
    f"{KG_BERT}/data/FB15k-237",
    {
        "entity2text.txt": "0114f9a7e45f741f1fee7cf9954fe1884b9e5e3a",
        "relation2text.txt": "0a874ee7facc61eef56cbb14fbcb9c66dab3db06",
    },
)
_WIKIDATA = PinnedFile(
    "villmow/datasets_knowledge_embedding/9e392453d6804d1f51c13e5650ae58ed48b638d5"
    "/FB15k-237/entity2wikidata.json",
    "12fc977649e3e18a32c67d10117d13d6615b6ac1",
)


def download_tables() -> Tables:
    return _with_texts(published.fetch_archived_splits(_ARCHIVE))


def download_inductive_tables() -> Tables:
    return _with_texts(published.fetch_splits(_INDUCTIVE))


def _with_texts(splits: Splits) -> Tables:
    wikidata = json.loads(_WIKIDATA.fetch())
    texts = {}
    for entity, name in fetch_mapping(_NAMES).items():
        description = wikidata.get(entity, {}).get("description") or ""
        texts[entity] = EntityText(name, " ".join(description.split()))
    return published.with_texts(splits, texts, fetch_mapping(_RELATIONS))

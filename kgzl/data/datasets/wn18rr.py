"""WN18RR (Dettmers et al. 2018) and its inductive split (Daza et al. 2021), with glosses."""

from kgzl.data.datasets import published
from kgzl.data.datasets.download import PinnedFile
from kgzl.data.datasets.published import CMR, CONVE, KG_BERT, Splits, fetch_mapping, pin
from kgzl.data.folders import Tables
from kgzl.data.readers.text_tables import EntityText

_ARCHIVE = PinnedFile(f"{CONVE}/WN18RR.tar.gz", "37f00f2a3e179a9a4862523169bffc7d7d70f7d0")
_INDUCTIVE = pin(
    f"{CMR}/data/WN18RR_ind",
    {
        "train.txt": "2c39880053f8fa9d7a3976450350ad32437220a9",
        "valid.txt": "910785536037103ee304aa60efb41d8ce0e39d22",
        "test.txt": "d335ddfb44af92167b5cf8370ece748e752c386a",
    },
)
_GLOSSES, _RELATIONS = pin(
    f"{KG_BERT}/data/WN18RR",
    {
        "entity2text.txt": "cc2f8e4d840708179384a963d78b63f0bba2c09f",
        "relation2text.txt": "97d2fef4b22ce2f41e7f269add597a919d087280",
    },
)
_NUMBERS, _SENSES = pin(
    "chenchens190009/KG-S2S/0c380e9055bb856051dec4f8b8cd03877b1c8f9c/data/processed/WN18RR",
    {
        "entity2id.txt": "03718c554f83765e5f7a34ef8a7a13065da9f61e",
        "entityid2name.txt": "c2bdaf386cc5b6d4b013a12e712b0352a9f20325",
    },
)
_PARTS_OF_SPEECH = {"NN": "noun", "VB": "verb", "JJ": "adjective", "RB": "adverb"}


def download_tables() -> Tables:
    return _with_texts(published.fetch_archived_splits(_ARCHIVE))


def download_inductive_tables() -> Tables:
    return _with_texts(published.fetch_splits(_INDUCTIVE))


def _with_texts(splits: Splits) -> Tables:
    numbers, senses = fetch_mapping(_NUMBERS), fetch_mapping(_SENSES)
    texts = {}
    for entity, text in fetch_mapping(_GLOSSES).items():
        name, _, gloss = text.partition(", ")
        tag = senses[numbers[entity]].split(" , ")[-2]  # as in "play , VB , 7"
        texts[entity] = EntityText(name, gloss.strip(), (_PARTS_OF_SPEECH[tag],))
    return published.with_texts(splits, texts, fetch_mapping(_RELATIONS))

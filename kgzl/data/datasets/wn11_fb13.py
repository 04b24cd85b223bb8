"""WN11 and FB13 (Socher et al. 2013), whose valid and test rows are labelled true or false."""

from kgzl.data.datasets.download import PinnedFile
from kgzl.data.datasets.published import KG_BERT, fetch_mapping, fetch_splits, pin, with_texts
from kgzl.data.folders import Tables
from kgzl.data.readers.text_tables import EntityText

WN11 = pin(
    f"{KG_BERT}/data/WN11",
    {
        "train.tsv": "9167ca18898948d1af35dac8fbbc250feb9b236f",
        "dev.tsv": "8d7fea5e5a8c1e88839597e08aa5e89417d8262a",
        "test.tsv": "1deb8374fd84673c6b9b9b42693510bef1c471d6",
        "entity2text.txt": "39c0893120f0536e7f4b69ea19b9640c17643308",
        "relation2text.txt": "1a00ac60ec36890140b5412dac9bdf762795033a",
    },
)
FB13 = pin(
    f"{KG_BERT}/data/FB13",
    {
        "train.tsv": "6a18588d0229f351c513ee64075400e90cb54387",
        "dev.tsv": "c4cd123c10a9badf3784856858ab64f60825b271",
        "test.tsv": "a0d4fbbc0705b390166ece47f68c00cecaf1c3fb",
        "entity2text_capital.txt": "80896c5e308c52299ea0e942609172c4fec03f25",
        "relation2text.txt": "9a7319d16140938c5b85788389dee47207330dd2",
    },
)


def download_tables(files: list[PinnedFile]) -> Tables:
    *splits, names, relations = files
    texts = {entity: EntityText(name) for entity, name in fetch_mapping(names).items()}
    return with_texts(fetch_splits(splits), texts, fetch_mapping(relations))

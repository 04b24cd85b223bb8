"""Knowledge graphs, data folders and named data sets."""

from kgzl.data.dataset import Dataset
from kgzl.data.datasets.catalog import Data, load_dataset
from kgzl.data.datasets.download import DownloadError
from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.readers.candidate_lists import CandidateLists
from kgzl.data.readers.queries import (
    Query,
    read_labels,
    read_pairs,
    read_queries,
    read_true_and_false_pairs,
)
from kgzl.data.readers.text_tables import EntityText

__all__ = [
    "CandidateLists",
    "Data",
    "Dataset",
    "DownloadError",
    "EntityText",
    "KnowledgeGraph",
    "Query",
    "load_dataset",
    "read_labels",
    "read_pairs",
    "read_queries",
    "read_true_and_false_pairs",
]

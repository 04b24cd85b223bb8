"""Knowledge graphs, data folders and named data sets."""

from kgzl.data.catalog import Data, load_dataset
from kgzl.data.dataset import Dataset, EntityText
from kgzl.data.download import DownloadError
from kgzl.data.knowledge_graph import KnowledgeGraph

__all__ = ["Data", "Dataset", "DownloadError", "EntityText", "KnowledgeGraph", "load_dataset"]

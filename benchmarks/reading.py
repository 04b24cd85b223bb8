"""Times `KnowledgeGraph.read` against pandas: read, factorize and drop duplicates."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from timing import hardware, seconds
from workloads import power_law_triples

from kgzl import KnowledgeGraph

AS_TEXT = {"dtype": str, "na_filter": False}
ARROW_CSV = partial(pd.read_csv, engine="pyarrow", dtype=str, keep_default_na=False)
# For each format, its writer and pandas' readers.
FORMATS: dict[str, tuple[Callable, list[Callable]]] = {
    "tsv": (
        partial(pd.DataFrame.to_csv, sep="\t", index=False),
        [partial(pd.read_csv, sep="\t", **AS_TEXT), partial(ARROW_CSV, sep="\t")],
    ),
    "csv.gz": (
        partial(
            pd.DataFrame.to_csv, index=False, compression={"method": "gzip", "compresslevel": 1}
        ),
        [partial(pd.read_csv, **AS_TEXT), ARROW_CSV],
    ),
    "parquet": (pd.DataFrame.to_parquet, [pd.read_parquet]),
    "jsonl": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        [partial(pd.read_json, lines=True, engine="pyarrow")],
    ),
}


def generate(size: int) -> pd.DataFrame:
    ids = power_law_triples(size, size // 10, 500).numpy()
    entities = np.array([f"entity_{i}" for i in range(size // 10)], dtype=object)
    relations = np.array([f"relation_{i}" for i in range(500)], dtype=object)
    labels = entities[ids[:, 0]], relations[ids[:, 1]], entities[ids[:, 2]]
    return pd.DataFrame(dict(zip(("head", "relation", "tail"), labels, strict=True)))


def with_pandas(read: Callable, path: Path) -> KnowledgeGraph:
    """Unlike kgzl, it neither strips nor checks the cells."""
    frame = read(path)
    ends, entities = pd.factorize(pd.concat([frame["head"], frame["tail"]]))
    relations, names = pd.factorize(frame["relation"])
    ids = pd.DataFrame({"h": ends[: len(frame)], "r": relations, "t": ends[len(frame) :]})
    triples = ids.drop_duplicates().to_numpy()
    return KnowledgeGraph(entities.tolist(), names.tolist(), triples)


def compare(frame: pd.DataFrame, path: Path, kind: str, repeats: int) -> None:
    write, readers = FORMATS[kind]
    write(frame, path)
    results = set()

    def timed(read: Callable[[Path], KnowledgeGraph]) -> float:
        return seconds(lambda: results.add(read(path).describe()), repeats, budget=20)

    ours = timed(KnowledgeGraph.read)
    theirs = [timed(partial(with_pandas, read)) for read in readers]
    assert len(results) == 1, results
    times = " or ".join(f"{own:.3f} s ({own / ours:.1f}×)" for own in theirs)
    print(f"{len(frame):>12,} rows  {kind:<8} kgzl {ours:.3f} s   pandas {times}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(f"{hardware(torch.device('cpu'))}, pandas {pd.__version__}; generated triples")
    print("Delimited text has two pandas times: its default engine, and its pyarrow engine.")
    with tempfile.TemporaryDirectory() as folder:
        for size in args.rows:
            frame = generate(size)
            for kind in args.formats:
                compare(frame, Path(folder, f"triples.{kind}"), kind, args.repeats)


if __name__ == "__main__":
    main()

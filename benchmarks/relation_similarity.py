"""Times `relation_similarity`, with bins, against SciPy, torch.sparse and dense torch."""

import argparse
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from plain_relation_graphs import dense_relation_graph, scipy_relation_graph, sparse_relation_graphs
from timing import hardware, seconds
from torch import Tensor
from workloads import open_data, power_law_triples

from kgzl.graph import NeighbourSampler
from kgzl.ops import Adjacency, RelationGraph, induced_subgraphs, relation_similarity
from kgzl.sazrl.query_graphs import query_pairs

NUM_BINS = 5
MAX_DENSE_CELLS = 2**28
Workload = tuple[str, Tensor, Tensor]  # name, triples, ptr


def workloads(largest: int) -> Iterator[Workload]:
    nell = open_data("nell-zs")
    graph, size = nell.train, len(nell.train.entities)
    heads = graph.find_entities(dict.fromkeys(h for h, _, _ in nell.split("test").to_labels()))
    index = Adjacency(graph.triples, size), NeighbourSampler(graph.triples, size, 50).draw(0)
    for count in (1, len(heads)):
        queries = query_pairs(heads[:count], len(graph.relations), "tail")
        subgraphs = induced_subgraphs(*index, queries, ptr=torch.arange(count + 1))
        yield f"{nell.name}: query subgraphs × {count:,}", *subgraphs
    for data in (nell, open_data("fb15k-237")):
        yield (
            f"{data.name}: the whole graph",
            data.train.triples,
            torch.tensor([0, len(data.train)]),
        )
    for size in (largest // 10, largest * 3 // 10, largest):
        triples = power_law_triples(size, size // 5, 5000)
        yield "generated: power law, 5,000 relations", triples, torch.tensor([0, size])


def peak_megabytes(work: Callable[[], object]) -> float:
    """What `work` adds to the process's resident memory at its peak. Linux only."""

    def read(field: str) -> int:
        return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = read("VmRSS")
    work()
    return (read("VmHWM") - before) / 1024


def compare(name: str, triples: Tensor, ptr: Tensor, device: torch.device) -> None:
    size, lengths = int(triples[:, 1].max()) + 1, ptr.diff().tolist()
    arrays = [part.numpy() for part in triples.split(lengths)]
    triples, ptr = triples.to(device), ptr.to(device)
    rivals = {
        "SciPy": lambda: [scipy_relation_graph(part, size, NUM_BINS) for part in arrays],
        "torch.sparse": lambda: [sparse_relation_graphs(triples, ptr, size, NUM_BINS)],
        "dense torch": lambda: [
            dense_relation_graph(p, size, NUM_BINS) for p in triples.split(lengths)
        ],
    }
    if max(lengths) * size > MAX_DENSE_CELLS:
        del rivals["dense torch"]
    if device.type == "cuda":
        del rivals["SciPy"]

    def ours() -> RelationGraph:
        return relation_similarity(triples, size, ptr=ptr, num_bins=NUM_BINS)

    graph, time = ours(), seconds(ours, repeats=51, budget=3)
    print(f"\n{name}; {len(triples):,} triples, {len(graph.weight):,} edges")
    large = len(triples) >= 10**6 and device.type == "cpu" and len(lengths) == 1
    memory = f"   peak {peak_megabytes(ours):,.0f} MB" if large else ""
    print(f"  {'kgzl':14}{time * 1e3:11.3f} ms{memory}")
    for rival, work in rivals.items():
        results: deque = deque(maxlen=1)
        try:
            slow = seconds(lambda: results.append(work()), repeats=51, budget=3)  # noqa: B023
        except RuntimeError as error:  # cuSPARSE runs out of room on large products
            print(f"  {rival:14} failed: {str(error).splitlines()[0]}")
            continue
        weights = torch.cat([torch.as_tensor(part[2]) for part in results[0]])
        np.testing.assert_allclose(weights.cpu(), graph.weight.cpu(), rtol=0.05)
        print(f"  {rival:14}{slow * 1e3:11.3f} ms   {slow / time:.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--largest", type=int, default=10_000_000, help="triples")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
    torch.sparse.check_sparse_tensor_invariants.disable()
    print(hardware(arguments.device))
    for workload in workloads(arguments.largest):
        compare(*workload, arguments.device)


if __name__ == "__main__":
    main()

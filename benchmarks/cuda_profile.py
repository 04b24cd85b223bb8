"""Shows which CUDA kernels take the time of each native op. It needs a GPU."""

import argparse
import re
from collections.abc import Callable
from functools import partial

import torch
from relation_similarity import NUM_BINS, workloads
from timing import hardware, seconds
from torch.profiler import ProfilerActivity, profile
from workloads import open_data

from kgzl.graph import NeighbourSampler
from kgzl.ops import Adjacency, induced_subgraphs, relation_similarity
from kgzl.sazrl.query_graphs import query_pairs

NUM_QUERIES = 2048


def show(name: str, work: Callable[[], object], top: int) -> None:
    print(f"\n{name}: {seconds(work, repeats=11, budget=2) * 1e3:.3f} ms")
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        work()
        torch.cuda.synchronize()
    kernels = sorted(profiler.key_averages(), key=lambda kernel: -kernel.device_time_total)
    for kernel in kernels[:top]:
        print(f"{kernel.device_time_total / 1e3:10.3f} ms {kernel.count:4} × {short(kernel.key)}")


def short(signature: str) -> str:
    """A lambda's kernel is known by the function that it is written in, and its number there."""
    name = re.sub(
        r"kgzl::(cuda::)?|\(anonymous namespace\)::|^void |for_each_kernel<", "", signature
    )
    number = re.search(r"#\d+", name)
    return name.partition("(")[0][:60] + (f" {number[0]}" if number else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--top", type=int, default=4, help="kernels to show for each input")
    top, device = parser.parse_args().top, torch.device("cuda")
    print(hardware(device))
    for name, triples, ptr in workloads(10_000_000):
        work = partial(relation_similarity, triples.cuda(), ptr=ptr.cuda(), num_bins=NUM_BINS)
        show(f"relation_similarity, {name}; {len(triples):,} triples", work, top)

    data = open_data("nell-zs")
    facts, size = data.train.triples.cuda(), len(data.train.entities)
    anchors = torch.randperm(size, generator=torch.Generator().manual_seed(0))[:NUM_QUERIES].cuda()
    graph = Adjacency(facts, size), NeighbourSampler(facts, size, 50).draw(0)
    queries = query_pairs(anchors, len(data.train.relations), "tail")
    work = partial(induced_subgraphs, *graph, queries, ptr=torch.arange(NUM_QUERIES + 1))
    show(f"induced_subgraphs, {data.name}: {NUM_QUERIES:,} queries", work, top)


if __name__ == "__main__":
    main()

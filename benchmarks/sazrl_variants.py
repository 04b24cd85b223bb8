"""Trains SAZRL's ablations (Table 3), similarity measures (Table 4) and interactions.

Each run is kept under --runs, so the same command goes on after an interruption.
"""

import argparse
import json
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
from timing import hardware
from torch import Tensor, nn

import kgzl
from kgzl.data import Dataset
from kgzl.evaluation import Result
from kgzl.sazrl.config import StructuralConfig
from kgzl.sazrl.network import RelationEncoder
from kgzl.sazrl.query_graphs import QueryGraphs
from kgzl.training import choose_device


class OwnVectors(nn.Module):
    """A vector for each relation, which for a new one stays as it was drawn."""

    def __init__(self, num_relations: int, config: StructuralConfig, dim: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(nn.init.xavier_uniform_(torch.empty(num_relations + 1, dim)))

    def forward(self, graphs: QueryGraphs) -> Tensor:
        (block,) = graphs.blocks
        return self.vectors.index_select(0, block.sources[block.targets])


class SumOfNeighbours(RelationEncoder):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        del self.layers

    def forward(self, graphs: QueryGraphs) -> Tensor:
        (block,) = graphs.blocks
        source, target = block.edges.source, block.edges.target
        shares = torch.zeros(len(block.targets), len(block.sources), device=source.device)
        shares[target, source] = (source != block.targets[target]).float()
        hidden = self.project_in(self.features[graphs.features])
        return self.project_out(self.weigh(shares) @ hidden)

    def weigh(self, shares: Tensor) -> Tensor:
        return shares


class MeanOfNeighbours(SumOfNeighbours):
    def weigh(self, shares: Tensor) -> Tensor:
        return shares / shares.sum(dim=1, keepdim=True).clamp(min=1)


def with_own_features(encoder: type[nn.Module]) -> type[nn.Module]:
    """The query relation keeps its own random feature, as in the paper, and not a shared one."""

    class Encoder(encoder):
        def forward(self, graphs: QueryGraphs) -> Tensor:
            return super().forward(replace(graphs, features=graphs.blocks[0].sources))

    return Encoder


class Variant(NamedTuple):
    published: tuple[float, float] | None  # the paper's MRR on NELL-ZS and on Wiki-ZS
    settings: dict[str, Any]
    encoder: type[nn.Module] = RelationEncoder


VARIANTS = {
    "whole": Variant((0.270, 0.217), {}),
    "no-query-graph": Variant((0.018, 0.035), {"num_layers": 1, "hops": 0}, OwnVectors),
    "no-subgraph": Variant((0.261, 0.208), {"hops": 1}),
    "no-bias": Variant((0.264, 0.209), {"num_bins": 1}),  # a softmax cancels a single bias
    "sum": Variant((0.246, 0.208), {"num_layers": 1}, SumOfNeighbours),
    "mean": Variant((0.258, 0.213), {"num_layers": 1}, MeanOfNeighbours),
    "jaccard": Variant((0.266, 0.213), {"measure": "jaccard"}),
    "ppmi": Variant((0.272, 0.218), {"measure": "ppmi"}),
    "translation": Variant(None, {"interaction": "translation"}),
    "rotation": Variant(None, {"interaction": "rotation"}),
}
PUBLISHED_ON = ["nell-zs", "wiki-zs"]
# Where the paper's settings for a data set differ from the `paper` preset, which is NELL-ZS's.
PAPER_SETTINGS = {
    "wiki-zs": {"num_bins": 10, "num_negatives": 3000},
    "fb15k-zs": {"num_negatives": 3000},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="nell-zs")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--preset", default="default")
    parser.add_argument("--own-features", action="store_true", help=with_own_features.__doc__)
    parser.add_argument("--settings", type=json.loads, default={}, help="as a JSON object")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    arguments = parser.parse_args()

    data, stem = kgzl.load_dataset(arguments.data), Path(arguments.data).name.lower()
    print(f"`{arguments.preset}` preset; {hardware(choose_device(None))}")
    print(f"{'':16}{'MRR':>8}{'Hits@10':>9}{'Paper MRR':>11}")
    for name in arguments.variants:
        results = [run(data, stem, name, seed, arguments) for seed in arguments.seeds]
        mrr, hits = map(statistics.mean, zip(*((x.mrr, x.hits[10]) for x in results), strict=True))
        published = dict(zip(PUBLISHED_ON, VARIANTS[name].published or (), strict=False))
        beside = f"{published[stem]:.3f}" if stem in published else "-"
        print(f"{name:16}{mrr:8.3f}{hits:9.3f}{beside:>11}", flush=True)
    print(results[0].protocol)


def run(data: Dataset, stem: str, name: str, seed: int, arguments: argparse.Namespace) -> Result:
    _, settings, encoder = VARIANTS[name]
    if arguments.preset == "paper":
        settings = PAPER_SETTINGS.get(stem, {}) | settings
    settings = settings | arguments.settings | {"seed": seed}
    if arguments.own_features:
        name, encoder = f"own-features-{name}", with_own_features(encoder)
    out = arguments.runs / f"{stem}-{arguments.preset}-{name}-{seed}"
    with mock.patch("kgzl.sazrl.network.RelationEncoder", encoder):
        model = kgzl.train(data, "sazrl", out, preset=arguments.preset, resume=True, **settings)
    return kgzl.evaluate(model, data)


if __name__ == "__main__":
    main()

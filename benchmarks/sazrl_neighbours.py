"""What a trained SAZRL model makes of a new relation's neighbours, on the test split.

These are the paper's neighbour overlap (Table 5, Figure 5), case study (Figure 3) and structural
sparsity (Figure 4). Nothing is trained.
"""

import argparse
import re
import statistics
from dataclasses import replace
from pathlib import Path
from unittest import mock

import torch
from matplotlib.figure import Figure
from timing import hardware
from torch import Tensor

import kgzl
from kgzl import report
from kgzl.data import Dataset
from kgzl.evaluation import End, Evaluator
from kgzl.ops import rank_bins
from kgzl.sazrl import Sazrl
from kgzl.sazrl.query_graphs import QueryGraphs, query_pairs

# Table 5: a query's entity, and its relation's Jaccard and overlap indices.
CASES = {
    "concept:wifeof": ("concept:female:laura_bush", 0.503, 0.873),
    "concept:ceoof": ("concept:ceo:gregg_steinhafel", 0.355, 0.748),
    "concept:teamcoach": ("concept:sportsteam:titans", 0.445, 0.815),
}
PUBLISHED_MEANS = 0.39, 0.72


class SparseSazrl(Sazrl):
    """Infers z from `shared` of a relation's test heads, and at most `neighbours` relations."""

    heads: dict[str, Tensor]
    shared: int
    neighbours: int | None

    def infer_relation(self, anchors: Tensor, relation: str, missing: End) -> Tensor:
        return torch.cat([self._infer(anchor, self.heads[relation]) for anchor in anchors.split(1)])

    def _infer(self, anchor: Tensor, heads: Tensor) -> Tensor:
        others, new = heads[heads != anchor], self.background.new_relation
        chosen = torch.cat([anchor, others[torch.randperm(len(others))][: max(0, self.shared - 1)]])
        graphs = self.background.for_queries(query_pairs(chosen, new, "tail"), None, new)
        if (most := self.neighbours if self.shared else 0) is None:
            return self.network(graphs)
        graph = graphs.whole
        rows, columns = graph.edge_index
        near = columns[(rows == new) & (columns != new)]
        lost = near[torch.randperm(len(near))][most:]
        is_lost = torch.isin(graph.edge_index, lost).any(0) & (graph.edge_index == new).any(0)
        weight = graph.weight[~is_lost]
        edges = {"edge_index": graph.edge_index[:, ~is_lost], "ptr": torch.tensor([0, len(weight)])}
        graph = replace(graph, **edges, weight=weight, bin=rank_bins(weight, self.config.num_bins))
        return self.network(QueryGraphs.trim(graph, new, self.config.num_layers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a saved sazrl model")
    parser.add_argument("data", nargs="?", default="nell-zs")
    parser.add_argument("--draws", type=int, default=5, help="for each point of Figure 4")
    parser.add_argument("--out", type=Path, default=Path("runs/figures"))
    arguments = parser.parse_args()

    model, data = kgzl.load(arguments.folder, "cpu"), kgzl.load_dataset(arguments.data)
    if not isinstance(model, Sazrl):
        raise SystemExit(f"{arguments.folder} holds a {model.kind} model, not a sazrl one.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    test, ids = data.split("test"), model.graph.entity_ids
    heads = {}
    for relation in test.relations:
        labels = (test.entities[head] for head in test.pairs(relation)[:, 0].unique().tolist())
        heads[relation] = model.find_entities(label for label in labels if label in ids)

    print(hardware(model.device))
    overlaps(model, heads).savefig(arguments.out / "sazrl-overlap.png")
    case_study(model, heads, arguments.out)
    sameness(model, data, heads)
    sparsity(model, data, heads, arguments.draws).savefig(arguments.out / "sazrl-sparsity.png")
    print(f"The figures are in {arguments.out}")


def overlaps(model: Sazrl, heads: dict[str, Tensor]) -> Figure:
    """A head's neighbours in the query graph are the seen relations that it is a head of too."""
    graph, indices = model.graph, {}
    for relation, own in heads.items():
        facts = graph.triples[torch.isin(graph.triples[:, 0], own)]
        members, rows = facts[:, 0].unique(return_inverse=True)
        if len(members) < 2:
            continue
        sets = torch.zeros(len(members), len(graph.relations))
        sets[rows, facts[:, 1]] = 1
        first, second = torch.triu_indices(len(sets), len(sets), 1)
        shared, sizes = (sets @ sets.T)[first, second], sets.sum(1)
        wholes = sizes[first] + sizes[second] - shared, sizes[first].minimum(sizes[second])
        indices[relation] = [float((shared / whole).mean()) for whole in wholes]

    print("\nJaccard and overlap indices, over pairs of test heads with a neighbour")
    means = list(map(statistics.mean, zip(*indices.values(), strict=True)))
    rows = {name: (indices[name], CASES[name][1:]) for name in CASES if name in indices}
    for name, (ours, paper) in {**rows, "mean of relations": (means, PUBLISHED_MEANS)}.items():
        print(f"  {name:20}{ours[0]:.3f} {ours[1]:.3f}; the paper on NELL-ZS: {paper}")
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(xlabel="Jaccard index", ylabel="Overlap index", xlim=(0, 1))
    axes.scatter(*zip(*indices.values(), strict=True))
    return figure


def case_study(model: Sazrl, heads: dict[str, Tensor], out: Path) -> None:
    """For the paper's three relations or, on other data, the three with the most heads."""
    print("\nThe most attended seen relations, over each relation's test heads")
    commonest = sorted(heads, key=lambda relation: -len(heads[relation]))[: len(CASES)]
    for relation in [own for own in CASES if own in heads] or commonest:
        labels = [model.graph.entities[head] for head in heads[relation].tolist()]
        weights = report.related_relations(model, relation, labels).weights
        print(f"  {relation}: {', '.join(f'{name} {weight:.2f}' for name, weight in weights)}")
        own_map = report.query_map(model, CASES.get(relation, labels)[0], relation)
        stem = re.sub(r"\W+", "-", relation.removeprefix("concept:"))
        report.plot_map(own_map).savefig(out / f"sazrl-{stem}.png")


def sameness(model: Sazrl, data: Dataset, heads: dict[str, Tensor]) -> None:
    """How much of the accuracy needs a query's own z."""
    vectors = torch.cat([model.infer_relation(own, name, "tail") for name, own in heads.items()])
    mean = vectors.mean(dim=0, keepdim=True)
    with mock.patch.object(model, "infer_relation", return_value=mean):
        mrr = kgzl.evaluate(model, data).mrr
    likeness = torch.cosine_similarity(vectors, mean).mean()
    print(f"\nThe queries' z have a cosine of {likeness:.3f} with their mean; its MRR is {mrr:.3f}")


def sparsity(model: Sazrl, data: Dataset, heads: dict[str, Tensor], draws: int) -> Figure:
    sparse, evaluate = SparseSazrl.from_saved(model.to_saved()), Evaluator(model.graph, data)
    sparse.heads = heads
    studies = {
        "Shared entities": {count: (count, None) for count in (0, 1, 5, 50)},
        "Neighbour relations": {count: (1, count) for count in (0, 1, 3, 10, 20)},
    }
    print(f"\n{evaluate.protocol}")
    figure = Figure(figsize=(8, 3), layout="constrained")
    for axes, (title, points) in zip(figure.subplots(1, 2), studies.items(), strict=True):
        torch.manual_seed(0)
        found = {}
        for count, limits in points.items():
            sparse.shared, sparse.neighbours = limits
            found[str(count)] = statistics.mean(evaluate(sparse).mrr for _ in range(draws))
        print(f"  {title}, MRR: {', '.join(f'{n}: {mrr:.3f}' for n, mrr in found.items())}")
        axes.plot(list(found), list(found.values()), marker="o")
        axes.set(xlabel=title, ylabel="MRR", ylim=(0, 1.2 * max(found.values())))
    return figure


if __name__ == "__main__":
    main()

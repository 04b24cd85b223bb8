"""A trained PReSA model by relation category (Table 7), and its t-SNE maps (Figure 4)."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist, squareform
from timing import hardware

import kgzl
from kgzl import KnowledgeGraph, report
from kgzl.data import Dataset
from kgzl.data.merging import union
from kgzl.evaluation import Metrics
from kgzl.presa import Presa

PUBLISHED_MRR = {"1-1": 0.630, "1-n": 0.486, "n-1": 0.693, "n-n": 0.565}  # on HumanWiki-Ind


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a saved presa model")
    parser.add_argument("data", nargs="?", default="humanwiki-ind")
    parser.add_argument("--out", type=Path, default=Path("runs/figures"))
    arguments = parser.parse_args()

    model, data = kgzl.load(arguments.folder), kgzl.load_dataset(arguments.data)
    if not isinstance(model, Presa):
        raise SystemExit(f"{arguments.folder} holds a {model.kind} model, not a presa one.")
    print(hardware(model.device))
    model = model.covering(data, "test")
    categories(model, data)
    arguments.out.mkdir(parents=True, exist_ok=True)
    maps(model, data, arguments.out)


def categories(model: Presa, data: Dataset) -> None:
    result = kgzl.evaluate(model, data, direction="tail")
    everything = union([data.split(split) for split in data.splits])
    by_triple = {}
    for category, facts in triples_by_category(data.split("test"), everything).items():
        # The other test triples must still be filtered out.
        own = {"train": everything, "test": KnowledgeGraph.from_labels(facts)}
        by_triple[category] = kgzl.evaluate(model, Dataset(data.name, own), direction="tail")

    print(f"\n{result.protocol}\n{'MRR (queries)':14}{'By relation':>16}{'By triple':>16}   Paper")
    for category, paper in PUBLISHED_MRR.items():
        cells = (_cell(groups.get(category)) for groups in (result.per_category, by_triple))
        print(f"{category:14}{''.join(cells)}{paper:8.3f}")


def triples_by_category(asked: KnowledgeGraph, known: KnowledgeGraph) -> dict[str, list[tuple]]:
    """A side is "n" if the triple's own other end has a second answer there."""
    facts, groups = known.to_labels(), defaultdict(list)
    tails, heads = Counter(fact[:2] for fact in facts), Counter(fact[1:] for fact in facts)
    for fact in asked.to_labels():
        counts = heads[fact[1:]], tails[fact[:2]]
        groups["-".join("n" if count > 1 else "1" for count in counts)].append(fact)
    return groups


def maps(model: Presa, data: Dataset, out: Path) -> None:
    test = data.split("test")
    heads = list(dict.fromkeys(head for head, _, _ in test.to_labels()))
    found = {"entities": report.entity_map(model, heads), "schemas": report.schema_map(model, test)}
    for name, own in found.items():
        report.plot_map(own).savefig(path := out / f"presa-{name}.png", dpi=120)
        alike, chance = purity(own)
        print(f"\n{path}: {own.description}")
        print(f"  {alike:.0%} have the colour of their nearest point; {chance:.0%} would by chance")


def purity(found: report.Map) -> tuple[float, float]:
    """Among the points that have a colour."""
    shown = [place for place, group in enumerate(found.groups) if group is not None]
    groups = np.array(found.groups)[shown]
    distances = squareform(pdist(found.points[shown]))
    np.fill_diagonal(distances, np.inf)
    is_alike = groups[:, None] == groups
    nearest = is_alike[np.arange(len(shown)), distances.argmin(axis=1)]
    return nearest.mean(), is_alike[np.isfinite(distances)].mean()


def _cell(metrics: Metrics | None) -> str:
    return (f"{metrics.mrr:.3f} ({metrics.queries:,})" if metrics else "none").rjust(16)


if __name__ == "__main__":
    main()

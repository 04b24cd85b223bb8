"""A trained PReSA model by relation category (Table 7), and its t-SNE maps (Figure 4)."""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist, squareform
from timing import hardware

import kgzl
from kgzl import report
from kgzl.data import Dataset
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
    print(f"\n{result.protocol}\n{'MRR (queries)':>20}   The paper on HumanWiki-Ind")
    for category, paper in PUBLISHED_MRR.items():
        own = result.per_category.get(category)
        ours = f"{own.mrr:.3f} ({own.queries:,})" if own else "none"
        print(f"{category:4}{ours:>16}{paper:8.3f}")


def maps(model: Presa, data: Dataset, out: Path) -> None:
    test, seen = data.split("test"), data.train.entity_ids
    new = [label for label in test.entities if label not in seen]
    found = {
        "entities": report.entity_map(model, new or test.entities),
        "tail-schemas": report.schema_map(model, test),
        "head-schemas": report.schema_map(model, test, "head"),
    }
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


if __name__ == "__main__":
    main()

"""Times the work that kgzl and PyKEEN have in common. It needs `pip install pykeen`.

PyKEEN's model is DistMult, which has the form of SAZRL's score and here its width too. No
model is trained, since no time depends on the weights. Inputs are as in features.py.
"""

import argparse
import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pykeen
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import DistMult
from pykeen.predict import predict_target
from pykeen.triples import TriplesFactory
from timing import hardware, python, seconds
from workloads import write_triples

import kgzl
from kgzl.sazrl import Sazrl

QUERIES, BATCH_SIZES = 200, (1, 8)  # PyKEEN gets the better; 32 would need 8 GB for the last input

Work = Callable[[], object]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=["5000", "fb13", "2000000"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)

    print(f"PyKEEN {pykeen.get_version()}; {hardware(torch.device('cpu'))}")
    theirs = timed(partial(python, "-c", "from pykeen.pipeline import pipeline"))
    compare("import", partial(python, "-c", "from kgzl import train"), theirs)
    for name in arguments.inputs:
        with tempfile.TemporaryDirectory() as folder:
            print(f"\n{write_triples(name, path := Path(folder, 'facts.tsv'))}")
            for row in common_work(path):
                compare(*row)


def common_work(path: Path) -> Iterator[tuple[str, Work, float]]:
    """kgzl's work, and the time that PyKEEN takes for it."""
    theirs = timed(lambda: TriplesFactory.from_path(path))
    yield "read", lambda: kgzl.KnowledgeGraph.read(path), theirs
    graph, factory = kgzl.KnowledgeGraph.read(path), TriplesFactory.from_path(path)
    theirs = timed(lambda: factory.split([0.8, 0.1, 0.1], random_state=0))
    yield "split", lambda: kgzl.split(graph, "triple", valid=0.1, test=0.1), theirs

    data = kgzl.split(graph, "triple", valid=0, test=QUERIES).dataset
    models = Sazrl(data.train, kgzl.SazrlConfig()), kgzl.pretrained(data.train)
    width, facts = kgzl.SazrlConfig().entity_dim, data.split("test").to_labels()
    distmult = DistMult(triples_factory=factory, embedding_dim=width, random_seed=0).eval()
    rank = partial(
        RankBasedEvaluator().evaluate,
        distmult,
        factory.map_triples(np.array(facts)),
        additional_filter_triples=factory.mapped_triples,
        targets=["tail"],
        use_tqdm=False,
    )
    theirs = min(timed(partial(rank, batch_size=size)) for size in BATCH_SIZES)
    for model in models:
        yield f"rank {QUERIES}, {model.kind}", partial(kgzl.evaluate, model, data), theirs

    query = {"head": facts[0][0], "relation": facts[0][1]}
    ask = partial(predict_target, distmult, **query, triples_factory=factory)
    theirs = timed(lambda: ask().filter_triples(factory).df.head(10))
    for model in models:
        yield f"predict, {model.kind}", partial(model.predict, **query), theirs


def timed(work: Work) -> float:
    return seconds(work, repeats=5, budget=4)


def compare(title: str, work: Work, theirs: float) -> None:
    own = timed(work)
    print(f"{title:24}kgzl {own:8.4f} s   PyKEEN {theirs:8.4f} s {theirs / own:6.1f}×", flush=True)


if __name__ == "__main__":
    main()

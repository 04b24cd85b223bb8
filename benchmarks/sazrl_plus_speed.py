"""What sazrl-plus costs.

answer: the top ten for a whole test split, from cold, against a plain pass shaped like ULTRA's.
large: indexing ten million generated triples, and then single queries.
update: a thousand facts added to a million generated ones, and the next answer.
review: complete and audit, on a generated graph and on one ten times as large.
relations: ten times the relations, and one entity that has thousands of them.
"""

import argparse
import resource
import statistics
import warnings
from pathlib import Path

import numpy as np
import torch
from timing import hardware, seconds
from torch import Tensor, nn
from workloads import generated_graph

import kgzl

GRAPHS = "codex-s", "family", "nell23k", "wn18rr", "fb15k-237"
WIDTH, LAYERS, TIMED_PASSES = 64, 6, 15


class WholeGraphPass(nn.Module):
    """Six rounds of message passing from the anchor, and a score for every entity.

    ULTRA also runs a relation graph and multiplies each message by a relation's vector, so this
    is less work than it does. The weights are random, since only the time is of interest.
    """

    def __init__(self, graph: kgzl.KnowledgeGraph) -> None:
        super().__init__()
        ends, size = graph.triples[:, ::2].T, len(graph.entities)
        links = torch.cat([ends, ends.flip(0)], dim=1)
        matrix = torch.sparse_coo_tensor(links, torch.ones(links.shape[1]), (size, size))
        self.links = matrix.coalesce().to_sparse_csr()
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.LayerNorm(WIDTH), nn.ReLU())
            for _ in range(LAYERS)
        )
        self.score = nn.Sequential(nn.Linear(2 * WIDTH, 128), nn.ReLU(), nn.Linear(128, 1))

    @torch.no_grad()
    def forward(self, anchor: int) -> Tensor:
        start = torch.zeros(self.links.shape[0], WIDTH)
        start[anchor] = 1
        states = start
        for layer in self.layers:
            states = states + layer(torch.cat([states, self.links @ states], dim=1))
        return self.score(torch.cat([states, start], dim=1)).flatten().topk(10).indices


def answer(names: list[str]) -> None:
    torch.set_num_threads(1)
    ratios = []
    for name in names or GRAPHS:
        data = kgzl.load_dataset(name)
        graph, facts = data.train, data.split("test").to_labels()
        facts = [fact for fact in facts if {fact[0], fact[2]} <= graph.entity_ids.keys()]
        queries = [(h, r, None) for h, r, _ in facts] + [(None, r, t) for _, r, t in facts]
        ours = seconds(lambda g=graph, q=queries: kgzl.pretrained(g).predict_many(q), 3)
        baseline = WholeGraphPass(graph)
        one_pass = seconds(lambda run=baseline: run(0), TIMED_PASSES)
        ratios.append(one_pass * len(queries) / ours)
        print(
            f"{name}: {len(queries):,} queries ({len(set(queries)):,} distinct) in {ours:.2f} s, "
            f"{1e6 * ours / len(queries):.0f} µs each; the pass takes {1e3 * one_pass:.1f} ms: "
            f"{ratios[-1]:.0f} times, or {one_pass * len(set(queries)) / ours:.0f} if it too "
            "answers a repeated query once",
            flush=True,
        )
    print(f"Geometric mean: {statistics.geometric_mean(ratios):.0f} times")


def large(_: list[str]) -> None:
    graph, models = generated_graph(10_000_000, 2_000_000, 500), []
    before = _resident_gb()
    print(f"Generated, {graph.describe()}")
    print(f"  index: {seconds(lambda: models.append(kgzl.pretrained(graph))):.1f} s")
    random = np.random.default_rng(0)
    sizes = np.bincount(graph.rows[:, 1])
    for title, relation in (
        ("the largest", sizes.argmax()),
        ("a middling", sizes.argsort()[250]),
        ("a new", 500),
    ):
        heads = [graph.entities[head] for head in random.choice(graph.rows[:, 0], 101)]
        times = [
            seconds(lambda h=h, r=relation: models[0].predict(head=h, relation=f"r{r}"))
            for h in heads
        ]
        print(
            f"  {title} relation: {1e3 * times[0]:.0f} ms at first, and then a median of "
            f"{1e3 * statistics.median(times[1:]):.1f} ms and at most {1e3 * max(times[1:]):.0f}"
        )
    print(f"  memory: {_resident_gb():.1f} GB, of which {before:.1f} before the model was made")


def update(_: list[str]) -> None:
    graph = generated_graph(1_000_000, 200_000, 200)
    model = kgzl.pretrained(graph)
    facts = [(f"new {n}", f"r{n % 210}", f"e{7 * n}") for n in range(1000)]
    for change in (model.add_facts, model.remove_facts):
        time = seconds(lambda do=change: (do(facts), model.predict(head="e7", relation="r1")))
        print(f"Generated, {graph.describe()}: {change.__name__} and the next answer, {time:.2f} s")


def relations(_: list[str]) -> None:
    def cold(graph: kgzl.KnowledgeGraph, head: str) -> float:
        def work() -> None:
            model = kgzl.pretrained(graph)
            for relation in ("r1", "new"):
                model.predict(head=head, relation=relation, explain=True)

        return seconds(work, 3)

    for count in (2_000, 20_000):
        graph = generated_graph(20 * count, 4 * count, count)
        print(f"Generated, {graph.describe()}: {cold(graph, 'e1'):.3f} s")
    for count in (1_700, 17_000):
        facts = [("hub", f"r{n}", f"e{n}") for n in range(count)]
        facts += [(f"e{n}", f"r{n % 7}", f"e{n // 2}") for n in range(count)]
        graph = kgzl.KnowledgeGraph.from_labels(facts)
        print(f"Generated, one entity with {count:,} relations: {cold(graph, 'hub'):.3f} s")


def review(_: list[str]) -> None:
    for size in (40_000, 400_000):
        graph = generated_graph(size, size // 8, 50)
        complete = seconds(lambda g=graph: kgzl.pretrained(g).complete(progress=False))
        audit = seconds(lambda g=graph: kgzl.pretrained(g).audit(progress=False))
        print(f"Generated, {graph.describe()}: complete {complete:.1f} s, audit {audit:.1f} s")


def _resident_gb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e9


MEASURES = {measure.__name__: measure for measure in (answer, large, update, review, relations)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("data", nargs="*", help="for `answer`")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # doubtful queries, and torch's on sparse tensors
    print(hardware(torch.device("cpu")), flush=True)
    MEASURES[arguments.measure](arguments.data)


if __name__ == "__main__":
    main()

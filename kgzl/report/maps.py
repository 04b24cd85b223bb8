"""t-SNE maps. Each takes a sample first, so that its time does not grow with the graph."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgzl.data import KnowledgeGraph
from kgzl.evaluation import End
from kgzl.model import Model
from kgzl.presa import Presa
from kgzl.report.attention import attention_in, record
from kgzl.report.sampling import commonest_relations, known_heads, sample
from kgzl.sazrl.query_graphs import QueryGraphs

MOST_RELATIONS, MOST_ENTITIES = 200, 600
MOST_GROUPS, SCHEMAS_EACH = 7, 30  # as in Figure 4 of the PReSA paper
HEADS_READ = 2000  # of a relation, in search of distinct schemas
NEIGHBOURS_MARKED = 3


@dataclass(frozen=True)
class Map:
    """Attributes:
    points: [P, 2].
    names: [P] the most notable first.
    groups: [P] what each point's colour stands for; None for grey.
    description: what the points are, and how they were sampled.
    """

    points: np.ndarray
    names: list[str]
    groups: list[str | None]
    description: str
    shows_names: bool = False

    @property
    def distinct(self) -> int:
        """Equal vectors share a point."""
        return len(np.unique(self.points, axis=0))


def relation_map(model: Model, at_most: int = MOST_RELATIONS) -> Map:
    """The vectors of seen relations."""
    seen = commonest_relations(model.graph)
    chosen = sample(seen, at_most)
    source = "its name" if isinstance(model, Presa) else "its own triples"
    description = f"{_extent(chosen, seen)} seen relations, each encoded from {source}."
    names = list(map(model.relation_name, chosen))
    points = project(model.encode_relations(chosen))
    return Map(points, names, ["seen relation"] * len(names), description, shows_names=True)


@torch.no_grad()
def query_map(model: Model, head: str, relation: str) -> Map:
    """Every relation's vector in one query's graph, as in Figure 3 of the SAZRL paper."""
    encoder, graphs, own, labels, *_ = recording = record(model, head, relation)
    attention = attention_in(recording, model)
    nodes = [model.graph.relation_ids.get(label, own) for label in attention.relations]
    marked = [node for node in nodes[: len(attention.mean)] if node != own][:NEIGHBOURS_MARKED]
    rest = [node for node in nodes if node != own and node not in marked]
    ids = [own, *marked, *sample(rest, MOST_RELATIONS - 1 - len(marked))]
    targets = graphs.features.new_tensor(ids)
    vectors = encoder(QueryGraphs.trim(graphs.whole, own, len(graphs.blocks), targets))
    groups: list[str | None] = ["most attended to"] * len(marked)
    groups = ["query relation", *groups, *[None] * (len(ids) - 1 - len(marked))]
    description = f"{_extent(ids, nodes)} relations in the query's graph, after the last layer."
    names = [model.relation_name(labels[index]) for index in ids]
    return Map(project(vectors), names, groups, description, shows_names=True)


def schema_map(model: Model, facts: KnowledgeGraph | None = None, missing: End = "tail") -> Map:
    """PReSA's schemas for the queries of `facts`, or of the training graph, that miss one end."""
    if not isinstance(model, Presa):
        raise ValueError(f"A {model.kind} model has no schemas.")
    facts, ids = facts or model.graph, model.graph.entity_ids
    known_end = "head"
    if missing == "head":
        facts, known_end = replace(facts, rows=facts.rows[:, [2, 1, 0]]), "tail"
    schemas, relations = [], commonest_relations(facts)[:MOST_GROUPS]
    for relation in relations:
        heads = known_heads(facts, relation, model.graph, HEADS_READ)
        distinct = list(dict.fromkeys(model.texts[ids[head]].types for head in heads))
        schemas += [(types, relation) for types in sample(distinct, SCHEMAS_EACH)]
    names = [" | ".join([*types, model.relation_name(relation)]) for types, relation in schemas]
    groups: list[str | None] = [model.relation_name(relation) for _, relation in schemas]
    description = (
        f"{len(schemas):,} distinct schemas, each a {known_end}'s types and a relation: a random "
        f"sample of up to {SCHEMAS_EACH} for each of the {len(relations)} commonest relations."
    )
    return Map(project(model.encode_schemas(schemas, missing)[0]), names, groups, description)


def entity_map(
    model: Model, entities: Sequence[str] | None = None, at_most: int = MOST_ENTITIES
) -> Map:
    """`model.entity_vectors()` for these labels or for all, coloured by type or else by role."""
    everyone = model.graph.entities if entities is None else entities
    chosen = sample(everyone, at_most)
    ids = model.find_entities(chosen)
    kinds = [model.texts[own].types if model.texts else () for own in ids.tolist()]
    colour = "type"
    if not any(kinds):
        kinds, colour = _main_roles(model, ids), "the role that each plays most often in training"
    counts = Counter(kind for own in kinds for kind in own)
    shown = dict(counts.most_common(MOST_GROUPS))
    # The rarest of an entity's types, or else the last, says the most about it.
    groups = [
        min((kind for kind in own[::-1] if kind in shown), key=shown.__getitem__, default=None)
        for own in kinds
    ]
    description = f"{_extent(chosen, everyone)} entities, coloured by {colour}."
    names = list(map(model.entity_name, chosen))
    return Map(project(model.entity_vectors()[ids]), names, groups, description)


def project(vectors: Tensor) -> np.ndarray:
    """[P, 2] by t-SNE on the vectors' directions from their mean."""
    from sklearn.manifold import TSNE

    distinct, places = vectors.cpu().double().unique(dim=0, return_inverse=True)
    if (count := len(distinct)) < 3:  # with a single distance, there is nothing to preserve
        return np.column_stack([places.numpy(), np.zeros(len(places))])
    directions = normalize(distinct - distinct.mean(dim=0)).numpy()
    tsne = TSNE(perplexity=count**0.5, init="random", random_state=0)
    return tsne.fit_transform(directions)[places.numpy()]


def _main_roles(model: Model, ids: Tensor) -> list[tuple[str, ...]]:
    triples = model.graph.triples
    roles: dict[int, Counter[str]] = {own: Counter() for own in ids.tolist()}
    for column, end in ((0, "head"), (2, "tail")):
        own = triples[torch.isin(triples[:, column], ids)][:, [column, 1]]
        for entity, relation in own.tolist():
            roles[entity][f"{end} of {model.relation_name(model.graph.relations[relation])}"] += 1
    return [tuple(role for role, _ in roles[own].most_common(1)) for own in ids.tolist()]


def _extent(chosen: Sequence[object], everything: Sequence[object]) -> str:
    if len(chosen) == len(everything):
        return f"All {len(chosen):,}"
    return f"A random sample of {len(chosen):,} of the {len(everything):,}"

"""The seen relations that a model draws on for another, as in Figure 3 of the SAZRL paper."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from torch.nn.functional import cosine_similarity

from kgzl.model import Model
from kgzl.presa import Presa
from kgzl.report.attention import query_attention
from kgzl.report.vectors import schema_vectors
from kgzl.sazrl_plus import SazrlPlus

Weights = Iterable[tuple[tuple[str, bool], float]]  # by relation, and whether it is reversed

MEASURES = {
    "sazrl": "attention, averaged over layers and heads",
    "sazrl-plus": "how much one of its facts counts for a pair, as in predict --explain",
    "presa": "cosine of the two relations' vectors",
}


@dataclass(frozen=True)
class Related:
    """`weights` has seen relations' names, the most related first."""

    name: str
    is_new: bool
    measure: str
    weights: list[tuple[str, float]]


def related_relations(model: Model, relation: str, heads: Sequence[str], top: int = 3) -> Related:
    """The mean over the queries (head, relation, ?). PReSA's weights do not depend on `heads`."""
    relation = model.find_relation(relation)
    is_new = relation not in model.graph.relation_ids
    means: dict[tuple[str, bool], float] = defaultdict(float)
    if isinstance(model, Presa):
        means.update(_cosines(model, relation))
    else:
        weigh = _resemblances if isinstance(model, SazrlPlus) else _attention
        if weigh is _attention and not is_new:
            heads = heads[:1]  # a seen relation has one query graph, whichever head is asked
        for head in heads:
            for key, weight in weigh(model, head, relation):
                means[key] += weight / len(heads)
    others = sorted((key for key in means if key[0] != relation), key=lambda key: -means[key])
    weights = [
        (model.relation_name(label) + ", reversed" * is_reversed, means[label, is_reversed])
        for label, is_reversed in others[:top]
    ]
    return Related(model.relation_name(relation), is_new, MEASURES[model.kind], weights)


def _attention(model: Model, head: str, relation: str) -> Weights:
    found = query_attention(model, head, relation)
    return zip(((label, False) for label in found.relations), found.mean, strict=False)


def _resemblances(model: Model, head: str, relation: str) -> Weights:
    anchor = int(model.find_entities([head]))
    (explanation,) = model.explain(anchor, relation, [anchor], "tail")  # any answer will do
    return (((own.relation, own.reversed), own.weight) for own in explanation.resembles)


def _cosines(model: Presa, relation: str) -> Weights:
    own, seen = schema_vectors(model, [((), relation)]), model.relation_vectors()
    keys = ((label, False) for label in model.graph.relations)
    return zip(keys, cosine_similarity(own, seen).tolist(), strict=True)

"""The one query that a report looks into, and the relations that it compares."""

import warnings
from dataclasses import dataclass

from kgzl.data import KnowledgeGraph
from kgzl.model import Model
from kgzl.prediction import Answers, DoubtfulQuery
from kgzl.prediction.matching import Matcher
from kgzl.report.attention import QueryAttention, query_attention
from kgzl.report.related import Related, related_relations
from kgzl.report.sampling import commonest_relations, known_heads
from kgzl.sazrl.structural import QueryGraphModel

ANSWERS_SHOWN, RELATIONS_COMPARED, QUERIES_AVERAGED = 5, 8, 16


@dataclass(frozen=True)
class CaseStudy:
    """`true_tails` are the query's answers in the facts that the report is about."""

    head: str
    relation: str
    answers: Answers
    true_tails: set[str]
    attention: QueryAttention | None


def choose_query(model: Model, facts: KnowledgeGraph) -> tuple[str, str]:
    """Of some random heads of the commonest relation, the one with the most to show."""
    ids, heads_in_training = model.graph.entity_ids, model.graph.triples[:, 0]
    for relation in commonest_relations(facts):
        if heads := known_heads(facts, relation, model.graph, QUERIES_AVERAGED):
            counts = [int((heads_in_training == ids[head]).sum()) for head in heads]
            return heads[counts.index(max(counts))], relation
    raise ValueError("The model knows none of the heads in the data.")


def study(model: Model, facts: KnowledgeGraph, head: str, relation: str) -> CaseStudy:
    explains = model.takes_examples
    with warnings.catch_warnings(action="ignore", category=DoubtfulQuery):  # they are notices too
        answers = model.predict(head=head, relation=relation, top=ANSWERS_SHOWN, explain=explains)
    matcher = Matcher(model.labels)
    head, relation = matcher.entity(head), matcher.relation(relation)
    pairs = facts.pairs(relation)
    tails = pairs[pairs[:, 0] == facts.entity_ids.get(head, -1), 1].tolist()
    has_graph = isinstance(model, QueryGraphModel)
    attention = query_attention(model, head, relation) if has_graph else None
    return CaseStudy(head, relation, answers, {facts.entities[own] for own in tails}, attention)


def compare_relations(model: Model, facts: KnowledgeGraph, case: CaseStudy) -> list[Related]:
    """For the query's relation, and then for the commonest others in `facts`."""
    found = []
    for relation in dict.fromkeys([case.relation, *commonest_relations(facts)]):
        heads = known_heads(facts, relation, model.graph, QUERIES_AVERAGED)
        if heads or relation == case.relation:
            found.append(related_relations(model, relation, heads or [case.head]))
        if len(found) == RELATIONS_COMPARED:
            break
    return found

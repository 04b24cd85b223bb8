"""Gathers what applies to a model, and lays it out as one page."""

import copy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from kgzl.data import Dataset, KnowledgeGraph
from kgzl.model import Model
from kgzl.prediction.rows import show_confidence
from kgzl.presa import Presa
from kgzl.report import case_study, maps, survey
from kgzl.report.comparison import compare
from kgzl.report.confidence import LEAST_CONFIDENCE
from kgzl.report.history import read_history
from kgzl.report.labels import printable, shorten
from kgzl.report.plots import relations, results
from kgzl.report.plots.confidence import plot_calibration, plot_precision
from kgzl.report.plots.maps import plot_map
from kgzl.report.svg import inline_svg
from kgzl.sazrl.structural import QueryGraphModel, StructuralModel

Query = tuple[str, str]  # a head and a relation


def render(
    model: Model, folder: Path, dataset: Dataset | None, split: str | None, query: Query | None
) -> str:
    """Without a `split` of the data, the training graph gives the query and the maps' samples."""
    assert isinstance(model, StructuralModel | Presa)
    context: dict[str, Any] = {
        "title": folder.resolve().name,
        "graph": model.graph,
        "settings": asdict(model.config),
        "data_name": dataset and dataset.name,
        "split": split,
        "query_was_given": query is not None,
    }
    facts = model.graph
    if dataset is not None and split is not None:
        model, facts = copy.copy(model.covering(dataset, split)), dataset.split(split)
        # A split's relations are exact labels, even where one is spelt like a seen relation.
        unnamed = {label: label for label in facts.relations}
        model.relation_names = {**unnamed, **model.relation_names}
    # A mistyped query should fail before the evaluation has taken its time.
    case = case_study.study(model, facts, *query) if query else None
    if dataset is not None and split is not None:
        context["comparison"] = compare(model, dataset, split)
    case = case or case_study.study(model, facts, *case_study.choose_query(model, facts))
    if model.gives_confidences:
        context["survey"] = survey.survey(model, dataset, split)
        context["rules"] = survey.commonest_rules(model)
    try:
        context["history"] = read_history(folder)
    except ValueError as damage:  # the model is whole without it
        context["history_damage"] = str(damage)
    related, drawn = case_study.compare_relations(model, facts, case), _maps(model, facts, case)
    return _template().render(context, model=model, case=case, related=related, maps=drawn)


def _maps(model: Model, facts: KnowledgeGraph, case: case_study.CaseStudy) -> dict[str, maps.Map]:
    found = {"Relations": maps.relation_map(model)}
    entities = None
    if isinstance(model, Presa):
        found["Schemas"] = maps.schema_map(model, facts)
        entities = None if facts is model.graph else facts.entities
    elif isinstance(model, QueryGraphModel):
        found["Relations, as the query sees them"] = maps.query_map(model, case.head, case.relation)
    return found | {"Entities": maps.entity_map(model, entities)}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kgzl.report", ""),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shorten": shorten, "svg": inline_svg, "number": "{:,}".format}
    environment.filters["confidence"] = show_confidence
    shared = {
        "results": results,
        "relations": relations,
        "plot_map": plot_map,
        "plot_calibration": plot_calibration,
        "plot_precision": plot_precision,
        "least_confidence": LEAST_CONFIDENCE,
        "most_facts": survey.MOST_FACTS,
        "queries_averaged": case_study.QUERIES_AVERAGED,
    }
    return environment.get_template("page.html", globals=shared)

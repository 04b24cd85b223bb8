import dataclasses
import math

import pytest
import torch
from torch.nn import functional as F

import kgzl
from kgzl.data import Dataset, EntityText
from kgzl.presa import PRESETS, Trainer
from kgzl.presa.batches import Batches, directed_edges
from kgzl.presa.context import GraphContext, Neighbours
from kgzl.presa.prompts import Prompts
from kgzl.presa.training import untrained
from kgzl.text import open_pretrained


@pytest.fixture
def paper(tiny_encoder):
    small = {"encoder": tiny_encoder, "hidden_dim": 64, "batch_size": 48, "precision": "float32"}
    return dataclasses.replace(PRESETS["paper"], **small)


def trainer_for(data, config):
    torch.manual_seed(0)
    model = untrained(data, config, torch.device("cpu"))
    return model, Trainer(model)


def literal_loss(model, folder, facts, config):
    """Eq. 1-10, one query at a time, from strings. Each triple gives a tail and a head query."""
    from transformers import AutoTokenizer

    tokenizer, known = AutoTokenizer.from_pretrained(folder), model.graph.to_labels()
    text_of = dict(zip(model.graph.entities, model.texts, strict=True))

    def both_ways(triples):
        named = [(h, model.relation_name(r), t) for h, r, t in triples]
        return named + [(t, f"inverse {r}", h) for h, r, t in named]

    def encode(index, text):
        tokens = [2, *tokenizer(text, add_special_tokens=False).input_ids[:48], 3]
        return model.encoders[index].transformer(torch.tensor([tokens]))[0][0].mean(0)

    def prompt(entity):
        hidden = {entity} | {t for h, _, t in queries if h == entity}
        others = dict.fromkeys(t for h, _, t in both_ways(known) if h == entity and t not in hidden)
        own = f"{entity}: {text_of[entity].description}"
        return ", ".join([own, *list(others)[: config.neighbour_names]])

    def expected(h, r):
        return model.network.mlp(torch.cat([h, r, h - r, h * r]))

    def phi(a, b):
        return F.cosine_similarity(a, b, dim=0).item()

    queries, true = both_ways(facts), set(both_ways(known))
    types = {h: text_of[h].types if config.use_types else () for h, _, _ in queries}
    schemas = [" [SEP] ".join([*types[h], r]) for h, r, _ in queries]
    e_h = [encode(0, prompt(h)) for h, _, _ in queries]
    e_t = [encode(1, prompt(t)) for _, _, t in queries]
    e_r = [encode(2, schema) for schema in schemas]
    rows, tau, losses = range(len(queries)), config.temperature, []
    similar = [
        max((j for j in rows if schemas[j] != schemas[i]), key=lambda j: phi(e_r[i], e_r[j]))
        for i in rows
    ]
    guided = [expected(e_h[i], e_r[similar[i]]) for i in rows]
    for i, (h, r, _) in enumerate(queries):
        query = expected(e_h[i], e_r[i])
        in_batch = [e_t[j] for j in rows if (h, r, queries[j][2]) not in true]
        others = [
            guided[j] for j in rows if (queries[j][0], schemas[similar[j]]) != (h, schemas[i])
        ]
        negative = sum(math.exp(phi(query, tail) / tau) for tail in in_batch)
        negative += sum(config.guided_weight * math.exp(phi(query, g) / tau) for g in others)
        positive = math.exp((phi(query, e_t[i]) - config.margin) / tau)
        losses.append(-math.log(positive / (positive + negative)))
    return sum(losses) / len(losses)


@pytest.mark.parametrize(
    "settings", [{}, {"guided_weight": 0}, {"use_types": False}, {"guided_weight": 1e-8}]
)
@torch.no_grad()
def test_the_loss_is_the_papers(people, paper, tiny_encoder, settings):
    config = dataclasses.replace(paper, context_dropout=0, neighbour_names=3, **settings)
    model, trainer = trainer_for(people, config)
    for parameter in trainer.learnt.parameters():  # so that the three encoders differ
        parameter.add_(0.05 * torch.randn_like(parameter) * (parameter.dim() > 0))
    trainer.batches.new_epoch()
    triples = torch.arange(24)  # of one firm, so with shared ends and false negatives
    expected = literal_loss(model, tiny_encoder, model.graph.to_labels()[:24], config)
    assert trainer.loss(trainer.batches.build(triples)).item() == pytest.approx(expected, rel=1e-4)


def test_prompts_are_cut_to_fit_and_keep_the_relation(tiny_encoder):
    from transformers import AutoTokenizer

    prompts = Prompts(open_pretrained(tiny_encoder)[1], kgzl.PresaConfig(max_tokens=9))
    read = AutoTokenizer.from_pretrained(tiny_encoder).convert_ids_to_tokens
    texts = [EntityText("ashford_bakery", "a craft " * 1000), EntityText("oakton")]
    long, bare = prompts.tokenize(texts)
    assert " ".join(read(prompts.entity(long).tokens)[:5]) == "[CLS] ashford bakery : a"
    assert (len(prompts.entity(long).tokens), prompts.entity(long).name) == (9, range(1, 3))
    assert (
        " ".join(read(prompts.entity(bare, [long]).tokens)) == "[CLS] oakton , ashford bakery [SEP]"
    )
    schema = prompts.schema(["place", "city", "firm"], "lives_in", "head")
    assert " ".join(read(schema.tokens)) == "[CLS] place [SEP] city [SEP] inverse lives in [SEP]"


def test_no_prompt_names_an_answer_that_another_relation_also_gives(paper):
    graph = kgzl.KnowledgeGraph.from_labels(["arb", "bsa", "arc", "crd"])
    batches = Batches(graph, dataclasses.replace(paper, context_dropout=0))
    batches.new_epoch()
    neighbours, batch = Neighbours(batches.edges, 5), batches.build(torch.tensor([0]))
    assert neighbours.of(batch.entities) == [[1, 2], [0]]
    assert neighbours.in_batch(batch) == [[2], []]
    assert neighbours.in_batch(dataclasses.replace(batch, as_new=torch.ones(2).bool())) == [[], []]


def test_a_batchs_context_is_that_of_the_graph_without_it(people, presa_config):
    graph, batches = people.train, Batches(people.train, presa_config)
    first, *others = batches.new_epoch()
    rest = dataclasses.replace(graph, rows=graph.triples[torch.cat(others)])
    texts = torch.randn(len(graph.entities), 8)
    whole, without = (
        GraphContext(directed_edges(own), texts, len(graph.relations), 4) for own in (graph, rest)
    )
    torch.nn.init.normal_(whole.memory.weight)
    without.load_state_dict(whole.state_dict())
    batch = batches.build(first)
    expected = without(batch.entities) * ~batch.as_new[:, None]
    assert 0 < batch.as_new.sum() < len(batch.as_new)
    torch.testing.assert_close(whole(batch.entities, batch), expected)


@pytest.mark.parametrize("batching", ["random", "subgraph"])
def test_weighted_negatives_stand_for_every_entity_once(people, presa_config, batching):
    batches = Batches(people.train, dataclasses.replace(presa_config, batching=batching))
    total, count = torch.zeros(len(people.train.entities)), 0
    for _ in range(30):
        parts = batches.new_epoch()
        assert torch.equal(torch.cat(parts).sort().values, torch.arange(len(people.train)))
        for batch in map(batches.build, parts):
            total[batch.entities] += batch.log_weights.exp()
            count += 1
    assert (total / count - 1).abs().max() < 0.3


def test_subgraph_batches_have_fewer_entities(people, paper):
    sizes = []
    for batching in ("random", "subgraph"):
        batches = Batches(people.train, dataclasses.replace(paper, batching=batching))
        sizes.append(sum(len(batches.build(part).entities) for part in batches.new_epoch()))
    assert sizes[1] < 0.8 * sizes[0]


def test_the_default_design_learns_facts_of_new_entities(presa, people):
    result = kgzl.evaluate(presa, people)
    assert result.per_novelty.keys() == {"new"}
    assert result.mrr > 0.5  # a random order gets 0.02


@pytest.mark.parametrize(
    "settings",
    [
        {"precision": "bfloat16"},
        {"tuned_layers": 1, "batching": "subgraph", "shared_encoder": False},
        {"neighbour_names": 2, "guided_weight": 0.1, "graph_context": False},
    ],
)
def test_other_designs_learn_and_reload(people, presa_config, settings, tmp_path):
    out = tmp_path / "model"
    model = kgzl.train(people, presa_config, out, epochs=2, progress=False, **settings)
    result = kgzl.evaluate(model, people)
    assert result.mrr > 0.3
    assert kgzl.evaluate(kgzl.load(out), people).mrr == result.mrr


def test_the_paper_design_learns_with_all_three_encoders(people, paper):
    rates = {"encoder_rate": 3e-3, "learning_rate": 3e-3, "cache_gradients": False}
    model = kgzl.train(people, paper, epochs=2, neighbour_names=1, progress=False, **rates)
    assert kgzl.evaluate(model, people).mean_rank < 110  # a random order gets 195
    transformers = [open_pretrained(paper.encoder)[0], *(e.transformer for e in model.encoders)]
    assert len({own.get_input_embeddings().weight.sum().item() for own in transformers}) == 4


def test_only_the_seed_and_the_training_split_shape_a_model(people, presa_config):
    def scores(entities, seed=0):
        data = Dataset("own", {"train": people.train, "entities": entities})
        state = torch.get_rng_state()
        model = kgzl.train(data, presa_config, epochs=1, seed=seed, progress=False)
        assert torch.equal(state, torch.get_rng_state())
        return model.score_tails(people.train.entities[:9], "lives in", people.train.entities)

    others = [{"id": f"Ashford {number}"} for number in range(50)]
    torch.testing.assert_close(scores(others), scores([]), rtol=1e-3, atol=1e-3)
    assert torch.equal(scores([]), scores([]))
    assert not torch.allclose(scores([], seed=1), scores([]), atol=0.1)


def test_the_best_epoch_is_kept(people, presa_config, monkeypatch):
    seen = []

    def fading(model, *_):
        return "MRR", lambda: (seen.append(model.vectors), -len(seen))[1]

    monkeypatch.setattr("kgzl.presa.training._valid_score", fading)
    model = kgzl.train(people, presa_config, epochs=2, tuned_layers=1, progress=False)
    torch.testing.assert_close(model.vectors, seen[0])
    assert not torch.allclose(model.vectors, seen[1])


@pytest.mark.parametrize("text", ["a,r,b\n", "a,r,a\n", "Zoë,née à,Besançon\n_,\u200b,\u200b\n"])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_tiny_file_without_any_text(tmp_path, tiny_encoder, text, preset):
    (path := tmp_path / "facts.csv").write_text(text, encoding="utf-8")
    model = kgzl.train(path, "presa", preset=preset, encoder=tiny_encoder, epochs=1, progress=False)
    (row,) = model.predict(head=EntityText("new"), relation="r", top=1)
    assert math.isfinite(row.score)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tuned_layers": "some"}, "tuned_layers must be an integer of at least 0 or all"),
        ({"tuned_layers": 4}, "has 3 separate layers"),
        ({"batch_size": 7}, "must be even"),
        ({"entity_dim": 0}, "graph_context needs"),
        ({"max_tokens": 9999}, "at most 512"),
        ({"encoder": "./no/such/folder"}, "Could not open the encoder"),
    ],
)
def test_bad_settings(people, presa_config, settings, message):
    with pytest.raises(ValueError, match=message):
        kgzl.train(people, presa_config, progress=False, **settings)


def test_a_real_encoder_knows_what_no_triple_says():
    facts = {
        "animal": "dog cat horse cow sheep wolf lion rabbit goat deer bear fox tiger",
        "fruit": "apple pear banana plum cherry peach grape melon lemon fig apricot kiwi mango",
        "vehicle": "car bus truck train tram van bicycle taxi tractor scooter jeep lorry motorbike",
    }
    rows = [(word, "is a", kind) for kind, words in facts.items() for word in words.split()[:-1]]
    encoder = "sentence-transformers/all-MiniLM-L6-v2"
    graph = kgzl.KnowledgeGraph.from_labels(rows)
    model = kgzl.train(graph, "presa", encoder=encoder, epochs=20, progress=False)
    for kind, words in facts.items():
        (best,) = model.predict(head=EntityText(words.split()[-1]), relation="is a", top=1)
        assert best.tail == kind

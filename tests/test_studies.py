"""The studies in benchmarks/, on small generated inputs."""

import json
import re
import sys
from collections import defaultdict

import language_model
import numpy as np
import presa_analysis
import presa_variants
import pytest
import sazrl_neighbours
import sazrl_variants
import torch

import kgzl
from kgzl.data import Dataset
from kgzl.report import Map
from kgzl.sazrl.network import RelationEncoder


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", ["study", *map(str, arguments)])
        script.main()
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def wiki_zs(sample, tmp_path):
    """`sample` in the files of the Wiki-ZS archive, with Wikidata's kind of label."""
    (folder := tmp_path / "Wiki-ZS").mkdir()
    entity = {label: f"Q{index}" for index, label in enumerate(sample.train.entities)}
    relation = defaultdict(lambda: f"P{len(relation)}")
    for split, stem in (("train", "train"), ("valid", "dev"), ("test", "test")):
        tasks, lists = defaultdict(list), defaultdict(dict)
        for head, own, tail in sample.split(split).to_labels()[: None if split == "train" else 24]:
            tasks[relation[own]].append(fact := [entity[head], relation[own], entity[tail]])
            lists[relation[own]]["\t".join(fact)] = [fact[2], *list(entity.values())[::20]]
        (folder / f"{stem}_tasks.json").write_text(json.dumps(tasks))
        if split != "train":
            (folder / f"{stem}_candidates.json").write_text(json.dumps(lists))
    return folder


@pytest.fixture
def people_folder(people, tmp_path):
    kgzl.split(people, "entity", folder := tmp_path / "people", valid=8, test=30)
    return folder


def test_sazrl_studies_on_the_format_of_wiki_zs(run, wiki_zs, tmp_path):
    small = json.dumps({"epochs": 1, "feature_dim": 8, "hidden_dim": 16, "entity_dim": 8})
    arguments = wiki_zs, "--preset", "paper", "--settings", small
    first = run(sazrl_variants, *arguments).out
    assert "among their own candidate lists" in first
    assert re.search(r"^no-query-graph .* 0\.035$", first, re.M)
    bins = {
        name: kgzl.load(f"runs/wiki-zs-paper-{name}-0").config.num_bins
        for name in ("whole", "no-bias")
    }
    assert bins == {"whole": 10, "no-bias": 1}

    again = run(sazrl_variants, *arguments)
    assert again.out == first
    assert again.err.count("has already finished") == len(sazrl_variants.VARIANTS)

    printed = run(sazrl_neighbours, "runs/wiki-zs-paper-whole-0", wiki_zs, "--draws", 1).out
    assert "among their own candidate lists" in printed
    figures = {path.stem for path in (tmp_path / "runs" / "figures").iterdir()}
    assert {"sazrl-overlap", "sazrl-sparsity"} < figures


def test_presa_studies_train_what_they_say(run, people_folder, tiny_encoder, tmp_path):
    small = {"encoder": tiny_encoder, "epochs": 1, "entity_dim": 8, "hidden_dim": 8}
    options = people_folder, "--settings", json.dumps(small)
    run(presa_variants, "ablations", *options)
    sizes = run(presa_variants, "batch-size", *options, "--sizes", 512, 1024)
    assert sizes.err.count("has already finished") == 2
    configs = [kgzl.load(path.parent).config for path in tmp_path.glob("runs/*/model.json")]
    assert {(own.use_types, own.guided_weight > 0, own.batch_size) for own in configs} == {
        *((True, guided, size) for guided in (False, True) for size in (512, 1024)),
        (False, True, 1024),
        (True, False, 2048),
    }

    printed = run(presa_analysis, "runs/people-frozen-types-guided-1024-0", people_folder).out
    counts = re.findall(r"^[1n]-[1n] .*\((\d+)\)", printed, re.M)
    assert sum(map(int, counts)) == len(kgzl.load_dataset(people_folder).split("test"))
    assert "each a tail's types" in printed


@pytest.mark.parametrize("own_features", [False, True])
def test_whether_a_query_relation_keeps_its_own_feature(model, own_features):
    kind = sazrl_variants.with_own_features(RelationEncoder) if own_features else RelationEncoder
    encoder = kind(len(model.graph.relations), model.config, 4)
    graphs = model.background.for_pairs(model.graph.pairs(model.graph.relations[2]), 2)
    before = encoder(graphs)
    encoder.features[2] += 1
    assert torch.equal(encoder(graphs), before) != own_features


def test_purity_by_hand():
    points = np.array([[0.0, 0], [1, 0], [3, 0], [9, 0], [3, 0]])
    found = presa_analysis.purity(Map(points, [], ["a", "a", "b", "b", None], ""))
    assert found == pytest.approx((3 / 4, 1 / 3))


def test_a_language_model_is_never_shown_the_answer_and_is_marked_exactly():
    train = [("Oslo", "in", "Norway"), ("Bern", "in", "Europe")]
    test = [("Bern", "in", "Switzerland"), ("Bern", "in", "the Alps")]
    data = Dataset("places", {"train": train, "test": test})
    questions = list(language_model.draw(data, "test", 5))
    assert language_model.dialogue(data, questions[0], shots=1) == [
        'Question: What is the "in" of Oslo?\nAnswer:',
        "Norway",
        'Question: What is the "in" of Bern?\nAnswer:',
    ]
    assert language_model.accuracy(questions, [" switzerland.\nQuestion:", "The Alps"]) == 1
    assert language_model.accuracy(questions, ["in Switzerland", "Europe"]) == 0


@pytest.mark.parametrize("kind", ["gpt2", "t5"])
def test_language_models_reply_alike_in_a_batch_and_only_once(kind, tiny_encoder, tmp_path):
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    sizes = {"hidden_size": 32, "num_attention_heads": 2}
    sizes |= {"num_layers": 1, "d_ff": 32} if kind == "t5" else {"num_hidden_layers": 1}
    marks = dict.fromkeys(["pad_token_id", "bos_token_id", "decoder_start_token_id"], 1)
    config = AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), eos_token_id=3, initializer_range=1.0, **sizes, **marks
    )
    torch.manual_seed(0)
    auto = AutoModelForSeq2SeqLM if kind == "t5" else AutoModelForCausalLM
    for part in (auto.from_config(config), tokenizer):
        part.save_pretrained(tmp_path)

    model = language_model.LanguageModel(str(tmp_path), torch.device("cpu"), "float32")
    prompts, kept = ["a bakery in oakton", "a person"], tmp_path / "replies.json"
    replies = language_model.replies(model, prompts, kept)
    assert replies == [model.reply([prompt])[0] for prompt in prompts]
    assert not any(prompt in reply for prompt, reply in zip(prompts, replies, strict=True))
    assert language_model.replies(None, prompts, kept) == replies

import json
import random
from pathlib import Path

import pytest
import torch

from kgzl.text import Prompt, TextEncoder, open_pretrained
from kgzl.text.pretrained import describe_transformer, rebuild_transformer
from tests.tiny_text import make_encoder

ARCHITECTURES = ["bert", "mpnet", "distilbert", "roberta"]


def prompts(count=40):
    rng = random.Random(0)
    tokens = [(2, *rng.choices(range(4, 60), k=rng.randint(2, 12)), 3) for _ in range(count)]
    return [Prompt(own, range(1, 3)) for own in tokens + tokens[:5]]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("kgzl.text.encoder.CHUNK_TOKENS", {"cpu": 64})


def gradients(encoder):
    torch.manual_seed(0)
    pooled = encoder(prompts()).flatten(1)
    (pooled @ pooled.T).logsumexp(1).sum().backward()  # couples every text with every other
    found = {name: p.grad for name, p in encoder.named_parameters() if p.grad is not None}
    encoder.zero_grad()
    assert found
    return found


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_outputs_equal_those_of_each_text_alone(tmp_path, architecture):
    transformer, _ = open_pretrained(make_encoder(tmp_path, architecture))
    encoder = TextEncoder(transformer)
    states = [transformer(torch.tensor([prompt.tokens]))[0][0] for prompt in prompts()]
    expected = torch.stack([torch.stack([own.mean(0), own[1:3].mean(0)]) for own in states])
    torch.testing.assert_close(encoder(prompts()), expected)
    assert encoder([]).shape == (0, 2, 32)


def test_each_distinct_text_is_read_once_with_little_padding(tiny_encoder):
    encoder, shapes = TextEncoder(open_pretrained(tiny_encoder)[0]), []
    encoder.transformer.encoder.register_forward_pre_hook(lambda _, x: shapes.append(x[0].shape))
    encoder(prompts())
    assert sum(rows for rows, _, _ in shapes) == 40
    needed = sum(len(prompt.tokens) for prompt in set(prompts()))
    assert sum(rows * length for rows, length, _ in shapes) < 1.15 * needed


def test_cached_chunks_give_the_gradients_of_one_whole_batch(tmp_path, monkeypatch):
    folder = make_encoder(tmp_path, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    encoder = TextEncoder(open_pretrained(folder)[0]).train()
    encoder.tune("all")
    encoder.cache_gradients = True
    chunked = gradients(encoder)
    monkeypatch.setattr("kgzl.text.encoder.CHUNK_TOKENS", {"cpu": 10**6})
    encoder.cache_gradients = False
    torch.testing.assert_close(chunked, gradients(encoder), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("layers", ["all", 1])
def test_cached_gradients_replay_dropout_and_keep_no_activations(tiny_encoder, layers):
    encoder, found, kept = TextEncoder(open_pretrained(tiny_encoder)[0]).train(), [], []
    encoder.tune(layers, remember_frozen=True)
    for encoder.cache_gradients in (False, True):
        found.append(gradients(encoder))
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t, s=sizes: s.append(t.numel()), id):
            encoder(prompts())
        kept.append(sum(sizes))
    torch.testing.assert_close(*found)
    assert kept[1] < kept[0] / 10


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_frozen_layers_run_once_and_change_no_gradient(tmp_path, architecture):
    encoder = TextEncoder(open_pretrained(make_encoder(tmp_path, architecture))[0])
    encoder.tune(2)
    expected, calls = gradients(encoder), []
    assert not any("layer.0." in name or "embeddings" in name for name in expected)

    encoder.tune(2, remember_frozen=True)
    torch.testing.assert_close(gradients(encoder), expected, rtol=1e-3, atol=1e-4)
    lowest = next(module for name, module in encoder.named_modules() if name.endswith("layer.0"))
    lowest.register_forward_hook(lambda *_: calls.append(1))
    torch.testing.assert_close(gradients(encoder), expected, rtol=1e-3, atol=1e-4)
    assert not calls


def test_text_never_becomes_a_special_token(tiny_encoder):
    _, tokenizer = open_pretrained(tiny_encoder)
    assert (tokenizer.opening, tokenizer.closing) == ((2,), (3,))
    assert not {2, 3} & set(tokenizer(["a [SEP] b [CLS]"])[0])


def test_pickled_weights_are_refused(tmp_path):
    transformer, _ = open_pretrained(make_encoder(tmp_path))
    torch.save(transformer.state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(ValueError, match=r"Could not open the encoder.*safetensors"):
        open_pretrained(str(tmp_path))


def test_an_encoder_that_brings_its_own_code_is_refused(tmp_path):
    config = Path(make_encoder(tmp_path)) / "config.json"
    own = {"model_type": "homemade", "auto_map": {"AutoConfig": "code.Config"}}
    config.write_text(json.dumps(json.loads(config.read_text()) | own))
    with pytest.raises(ValueError, match=r"Could not open the encoder.*custom code"):
        open_pretrained(str(tmp_path))


def test_transformers_is_told_to_fetch_no_kernels(tiny_encoder, monkeypatch):
    from transformers import PreTrainedModel

    original, asked = PreTrainedModel.from_pretrained.__func__, []

    def watch(cls, *arguments, **options):
        asked.append(options.get("use_kernels"))
        return original(cls, *arguments, **options)

    monkeypatch.setattr(PreTrainedModel, "from_pretrained", classmethod(watch))
    transformer, _ = open_pretrained(tiny_encoder)
    rebuild_transformer(describe_transformer(transformer), transformer.state_dict())
    assert asked == [False, False]

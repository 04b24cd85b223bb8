"""Text in a script that the encoder lacks is refused, and not scored as if it were all alike."""

import copy

import pytest
import tokenizers

import kgzl
from kgzl import EntityText
from kgzl.data import Dataset
from kgzl.text import Tokenizer
from kgzl.text.legibility import is_unreadable
from tests.conftest import TINY_PLUS
from tests.runs import train

CHINESE, THAI = "一位著名的医生", "แพทย์ผู้มีชื่อเสียงของประเทศ"
REMEDY = "cannot read.*paraphrase-multilingual-MiniLM-L12-v2"


@pytest.mark.parametrize(
    ("model", "share"),
    [
        (tokenizers.models.WordPiece({"?": 0, "ab": 1}, unk_token="?"), 6 / 8),
        (tokenizers.models.Unigram([("ab", -1.0), ("?", 0.0)], unk_id=1), 6 / 8),
        (tokenizers.models.BPE({"a": 0, "b": 1, "é": 2}, []), 0),
    ],
)
def test_the_unknown_share_counts_characters(model, share):
    backend = tokenizers.Tokenizer(model)
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    assert Tokenizer(backend.to_str()).unknown_share("ab éééééé") == share


@pytest.mark.parametrize(("text", "expected"), [("中国的首都", True), ("中国的", False)])
def test_a_few_known_characters_do_not_make_a_script_readable(text, expected):
    pieces = [(piece, -1.0) for piece in "?中国的都"]
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, unk_id=0))
    assert is_unreadable(Tokenizer(backend.to_str()), text) == expected


@pytest.mark.parametrize("text", [CHINESE, THAI])
def test_presa_refuses_a_query_that_it_cannot_read(presa, text):
    for entity in (EntityText("Alexandra", text), EntityText(text), EntityText("Bo", "", text)):
        with pytest.raises(ValueError, match=REMEDY):
            presa.predict(head=entity, relation="lives in")
        with pytest.raises(ValueError, match=REMEDY):
            copy.copy(presa).add_entities([entity])
    with pytest.raises(ValueError, match=REMEDY):
        presa.predict(head="Ashford", relation=text)
    assert presa.predict(head=EntityText("张伟", "Zoë, a baker in 北京"), relation="lives in")


def test_training_refuses_text_that_it_cannot_read(presa_config, tmp_path):
    tables = {"train": [("a", "r", "b")], "entities": [{"id": "a", "description": THAI}]}
    with pytest.raises(ValueError, match="cannot read 1 of the 2 entities' texts"):
        train(Dataset("", tables), presa_config, tmp_path / "model")
    with pytest.raises(ValueError, match=REMEDY):
        train([("a", CHINESE, "b")], presa_config)


def test_a_stray_entity_stops_no_table_but_is_doubted(presa):
    model = copy.copy(presa)
    model.add_entities([EntityText(CHINESE), *(EntityText(f"new {n}") for n in range(99))])
    with pytest.warns(kgzl.DoubtfulQuery, match="cannot read its text"):
        model.predict(head=CHINESE, relation="lives in")


def test_relation_names_must_be_readable_where_they_are_read(tiny_encoder, plus):
    options = {"use_names": True, "encoder": tiny_encoder, "epochs": 1}
    with pytest.raises(ValueError, match=REMEDY):
        train([("a", f"http://example.org/terms#{CHINESE}", "b")], TINY_PLUS, **options)
    with pytest.raises(ValueError, match=REMEDY):
        train([("a", "r", "b")], TINY_PLUS, **options).predict(head="a", relation=THAI)
    assert plus.predict(head="Ashford", relation=THAI)

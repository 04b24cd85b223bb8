"""Asks a language model for the tails of test triples, with no example and with one (Table 8).

Replies are kept under --runs, so the same command goes on after an interruption.
"""

import argparse
import json
import random
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from timing import hardware
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

import kgzl
from kgzl.data import Dataset
from kgzl.data.folders import new_file
from kgzl.training import Precision, choose_device, choose_precision

# GPT-3.5-Turbo's and GPT-4's accuracy, with no example and with one.
PUBLISHED = {
    "humanwiki-ind": ((0.38, 0.48), (0.40, 0.52)),
    "wn18rr": ((0.32, 0.44), (0.40, 0.50)),
    "fb15k-237": ((0.22, 0.28), (0.26, 0.34)),
}
INSTRUCTION = "Answer with one name or term, and no sentence."
DESCRIPTION_WORDS, REPLY_TOKENS, PROMPTS_AT_ONCE = 25, 16, 16

Fact = tuple[str, str, str]
Dialogue = list[str]  # questions, each but the last followed by its answer


class Question(NamedTuple):
    fact: Fact
    example: Fact | None  # from train, of the same relation and another head
    answers: set[str]  # the names of all true tails that train lacks


class LanguageModel:
    def __init__(self, name: str, device: torch.device, precision: Precision = "auto") -> None:
        options = {"trust_remote_code": False}
        self._has_encoder = AutoConfig.from_pretrained(name, **options).is_encoder_decoder
        kind = AutoModelForSeq2SeqLM if self._has_encoder else AutoModelForCausalLM
        dtype = choose_precision(precision, device)
        self._model = kind.from_pretrained(name, use_safetensors=True, dtype=dtype, **options)
        self._model.to(device)
        side = "right" if self._has_encoder else "left"
        self._tokenizer = AutoTokenizer.from_pretrained(name, padding_side=side, **options)
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token

    def prompt(self, dialogue: Dialogue) -> str:
        turns = [f"{INSTRUCTION}\n{dialogue[0]}", *dialogue[1:]]
        if not self._tokenizer.chat_template:
            return "".join(f" {turn}\n\n" if i % 2 else turn for i, turn in enumerate(turns))
        roles = "user", "assistant"
        chat = [{"role": roles[i % 2], "content": turn} for i, turn in enumerate(turns)]
        return self._tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)

    def reply(self, prompts: list[str]) -> list[str]:
        marks = not self._tokenizer.chat_template  # a template has its own
        tokens = self._tokenizer(
            prompts, padding=True, add_special_tokens=marks, return_tensors="pt"
        ).to(self._model.device)
        output = self._model.generate(**tokens, max_new_tokens=REPLY_TOKENS, do_sample=False)
        start = 0 if self._has_encoder else tokens["input_ids"].shape[1]
        return self._tokenizer.batch_decode(output[:, start:], skip_special_tokens=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=list(PUBLISHED))
    parser.add_argument("--model", default="google/flan-t5-base", help="a hub name or a folder")
    parser.add_argument("--queries", type=int, default=200, help="drawn from each set")
    parser.add_argument("--split", default="test")
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    arguments = parser.parse_args()

    model = LanguageModel(arguments.model, device := choose_device(None))
    arguments.runs.mkdir(parents=True, exist_ok=True)
    kept = arguments.runs / f"replies-{re.sub(r'[^A-Za-z0-9.]+', '-', arguments.model)}.json"
    print(f"{arguments.model}, greedy; {hardware(device)}")
    for name in arguments.data:
        data = kgzl.load_dataset(name)
        questions = list(draw(data, arguments.split, arguments.queries))
        print(f"\n{data.name}, {len(questions):,} tail queries of the {arguments.split} split")
        for shots, title in enumerate(["zero-shot", "one-shot"]):
            prompts = [model.prompt(dialogue(data, own, shots)) for own in questions]
            line = f"  {title:16}{accuracy(questions, replies(model, prompts, kept)):.3f}"
            if name in PUBLISHED:
                line += "; in the paper, GPT-3.5-Turbo {} and GPT-4 {}".format(
                    *PUBLISHED[name][shots]
                )
            print(line, flush=True)
        print(f"  {'commonest tail':16}{accuracy(questions, commonest_tails(data, questions)):.3f}")


def draw(data: Dataset, split: str, count: int) -> Iterator[Question]:
    chance, facts = random.Random(0), data.split(split).to_labels()
    training, answers = defaultdict(list), defaultdict(set)
    for fact in data.train.to_labels():
        training[fact[1]].append(fact)
    for held_out in data.splits[1:]:
        for head, relation, tail in data.split(held_out).to_labels():
            answers[head, relation].add(plain(data.text_of(tail).name))
    for fact in chance.sample(facts, min(count, len(facts))):
        others = [other for other in training[fact[1]] if other[0] != fact[0]]
        yield Question(fact, chance.choice(others) if others else None, answers[fact[:2]])


def dialogue(data: Dataset, question: Question, shots: int) -> Dialogue:
    def ask(head: str, relation: str) -> str:
        text = data.text_of(head)
        about = " ".join(text.description.split()[:DESCRIPTION_WORDS])
        background = f"Background: {text.name} - {about}.\n" if about else ""
        name = data.relation_names.get(relation, relation)
        return f'{background}Question: What is the "{name}" of {text.name}?\nAnswer:'

    if not shots or not (example := question.example):
        return [ask(*question.fact[:2])]
    return [ask(*example[:2]), data.text_of(example[2]).name, ask(*question.fact[:2])]


def replies(model: LanguageModel, prompts: list[str], kept: Path) -> list[str]:
    known = json.loads(kept.read_text()) if kept.exists() else {}
    new = sorted((prompt for prompt in dict.fromkeys(prompts) if prompt not in known), key=len)
    for start in range(0, len(new), PROMPTS_AT_ONCE):
        part = new[start : start + PROMPTS_AT_ONCE]
        known.update(zip(part, model.reply(part), strict=True))
        with new_file(kept) as draft:
            draft.write_text(json.dumps(known, indent=0))
    return [known[prompt] for prompt in prompts]


def commonest_tails(data: Dataset, questions: list[Question]) -> list[str]:
    """What a guess that ignores the head would reply."""
    counts = Counter(fact[1:] for fact in data.train.to_labels())
    best = {relation: tail for (relation, tail), _ in reversed(counts.most_common())}
    return [data.text_of(best.get(own.fact[1], "?")).name for own in questions]


def accuracy(questions: list[Question], given: list[str]) -> float:
    """The share of replies whose first line is a true tail's name, and nothing more."""
    firsts = (plain(reply.strip().partition("\n")[0]) for reply in given)
    return statistics.mean(
        bool(first) and first in own.answers for own, first in zip(questions, firsts, strict=True)
    )


def plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


if __name__ == "__main__":
    main()

"""Runs the pretrained encoder over many prompts, which takes minutes, once in a whole run."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from kgzl import distributed
from kgzl.storage.identity import digest
from kgzl.text import Prompt, TextEncoder
from kgzl.training import Progress, Run

TEXTS_AT_ONCE = 1024


class Encodings:
    """Each method gives [len(prompts), 2, text_dim]."""

    def __init__(self, run: Run | None = None) -> None:
        self._run = run or Run(Progress(False))
        self._known: dict[str, Tensor] = {}

    def recall(self, encoder: TextEncoder, prompts: list[Prompt]) -> Tensor:
        """From earlier in this process, or from the parts that an interrupted one had finished."""

        def encode(part: list[Prompt]) -> Tensor:
            return distributed.gather(encoder(part[distributed.share(len(part))]))

        def read(part: list[Prompt]) -> Tensor:
            name = f"encodings-{digest(part)}"
            return self._run.checkpoints.remember(name, partial(encode, part))

        if (key := digest(prompts)) not in self._known:
            self._known[key] = self._in_parts(encoder, prompts, read)
        return self._known[key]

    def compute(self, encoder: TextEncoder, prompts: list[Prompt]) -> Tensor:
        """All of them in every process, for an encoder that remembers what it has read."""
        return self._in_parts(encoder, prompts, encoder)

    @torch.no_grad()
    def _in_parts(
        self, encoder: TextEncoder, prompts: list[Prompt], read: Callable[[list[Prompt]], Tensor]
    ) -> Tensor:
        progress, device = self._run.progress, encoder.transformer.device
        progress.say(f"Encoding {len(prompts):,} texts")
        pooled = torch.empty(len(prompts), 2, encoder.dim, device=device)
        by_length = torch.tensor([len(prompt.tokens) for prompt in prompts]).argsort(stable=True)
        for part in progress.track(by_length.split(TEXTS_AT_ONCE), "encoding"):
            pooled[part] = read([prompts[index] for index in part.tolist()]).to(device)
        return pooled

"""Gets transformers from a hub, a folder or a saved model. No code or pickle is run from any."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from kgzl.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from transformers import PreTrainedModel

# Through settings like these, transformers would fetch and run code, or record a local path.
UNSAFE_SETTINGS = ("_", "auto_map", "implementation", "quantization_config")
# By default, transformers downloads and runs native kernels once a model is on a GPU.
NO_HUB_KERNELS: dict[str, Any] = {"use_kernels": False}


def open_pretrained(name: str) -> tuple["PreTrainedModel", Tokenizer]:
    """The encoder with this hub name or in this folder, in float32."""
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    try:
        with _quietly():
            config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            if config.is_encoder_decoder:
                raise ValueError("it has a decoder too; choose a model like BERT")
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            transformer = AutoModel.from_pretrained(
                name,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                **NO_HUB_KERNELS,
            )
    except (OSError, ValueError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise ValueError(f"Could not open the encoder {name!r}: {cause}.") from error
    return transformer, Tokenizer(tokenizer.backend_tokenizer.to_str())


def describe_transformer(transformer: "PreTrainedModel") -> dict[str, Any]:
    """With its weights, all that `rebuild_transformer` needs."""
    return _plain(json.loads(transformer.config.to_json_string(use_diff=False)))


def rebuild_transformer(settings: dict[str, Any], weights: dict[str, Tensor]) -> "PreTrainedModel":
    from transformers import MODEL_MAPPING, AutoConfig

    config = AutoConfig.for_model(**_plain(settings))
    architecture: Any = MODEL_MAPPING[type(config)]
    with _quietly():
        transformer, report = architecture.from_pretrained(
            None, config=config, state_dict=weights, output_loading_info=True, **NO_HUB_KERNELS
        )
    if report["missing_keys"]:
        raise ValueError(f"the encoder lacks {min(report['missing_keys'])}")
    return transformer


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _plain(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not key.startswith(UNSAFE_SETTINGS) and not key.endswith(UNSAFE_SETTINGS)
    }


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the reports of unused weights, such as BERT's word prediction head."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()

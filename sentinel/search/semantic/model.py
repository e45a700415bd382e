"""The sentence embedding model."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

MODEL_NAME = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_MAX_TOKENS = 192


class ModelUnavailableError(Exception):
    """The embedding model cannot be loaded. The message is shown to the user."""


@cache
def is_installed() -> bool:
    return all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers")))


def embed_texts(texts: Sequence[str]) -> NDArray[np.float32]:
    """Return a unit vector for each of `texts`. Raise ModelUnavailableError if the model cannot be loaded."""
    return np.array([_load_model(settings.SEMANTIC_MODEL).embed_text(text) for text in texts], np.float32).reshape(
        -1, DIMENSIONS
    )


class _Model:
    def __init__(self, tokenizer: Path, weights: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        editable = Tokenizer.from_file(tokenizer)
        editable.padding, editable.truncation = None, Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = editable.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Leave the other cores to crawls and web requests.
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def embed_text(self, text: str) -> NDArray[np.float32]:
        # No batching: padding wastes computation, and in a quantized model the texts of a batch affect each other.
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        vector: NDArray[np.float32] = mean / np.linalg.norm(mean)
        return vector


@cache
def _load_model(directory: str) -> _Model:
    if not is_installed():
        raise ModelUnavailableError("The semantic extra is not installed.")
    try:
        return _Model(
            *(Path(directory).expanduser() / name if directory else _fetch_model_file(name) for name in _FILES)
        )
    except Exception as error:  # The three libraries share no more specific exception class.
        location = f"{directory}, which must contain {' and '.join(_FILES)}" if directory else "Hugging Face"
        raise ModelUnavailableError(f"The model {MODEL_NAME} could not be loaded from {location}: {error}") from error


def _fetch_model_file(name: str) -> Path:
    """Return the path of the model file `name`, contacting Hugging Face only if it is not cached."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(MODEL_NAME, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(MODEL_NAME, name))

"""Texts to unit vectors, by an ONNX model."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError
from .._runtime import thread_map
from .._wording import listing, quote
from ._text_model import ModelFiles, model_faults

BATCH_TOKENS = 512  # few enough that a layer's activations stay in the processor's cache
POOLED = "sentence_embedding"  # the output of a graph that does its own pooling


class Embedded(NamedTuple):
    positions: list[int]  # among the texts that were given
    vectors: np.ndarray  # (n, d) float32
    cut: list[bool]  # whether the text was longer than the model reads


class Embedder:
    """Safe to share between threads."""

    def __init__(self, files: ModelFiles, name: str) -> None:
        import onnxruntime

        self.name, self.settings = name, files.settings
        described, limit = json.loads(files.tokenizer.read_bytes()), self.settings.most_tokens
        self._tokenizer, self._longer = (_tokenizer(described, most) for most in (limit, limit + 1))
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # whole batches on threads scale better than parts of one
        options.log_severity_level = 4  # its errors are raised as well
        self._session = onnxruntime.InferenceSession(files.graph, options, ["CPUExecutionProvider"])
        self._inputs = {
            given.name: np.int32 if "int32" in given.type else np.int64
            for given in self._session.get_inputs()
        }
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = POOLED if POOLED in outputs else outputs[0]
        probe = self._run(np.array([self._tokenizer.encode("a b").ids]))
        self.pools_itself = probe.ndim == 2
        if self._output == "logits":
            raise ValueError("it gives a classifier's scores")
        if self.settings.further_steps and not self.pools_itself:
            raise InputError(
                f"The text model {quote(name, 200)} has steps that its ONNX file lacks: "
                f"{listing(self.settings.further_steps)}. Export it whole, with an output named {POOLED}."
            )
        self.width = self._pooled(probe).shape[1]

    def embed(self, texts: Sequence[str], n_jobs: int | None) -> Iterator[Embedded]:
        """A batch holds texts of one length, so no time goes on padding and none affects another."""
        prompt, lower, limit = self.settings.prompt, self.settings.lower_case, self.settings.most_tokens
        texts = [(prompt + text).lower() if lower else prompt + text for text in texts]
        with model_faults(self.name):
            tokens = [np.array(encoding.ids) for encoding in self._tokenizer.encode_batch(texts)]
        by_length = defaultdict(list)
        for position, ids in enumerate(tokens):
            by_length[len(ids)].append(position)
        batches = []
        for length, positions in sorted(by_length.items(), reverse=True):
            size = max(1, BATCH_TOKENS // max(length, 1))
            batches += [positions[first : first + size] for first in range(0, len(positions), size)]

        def work(positions: list[int]) -> Embedded:
            ids = np.array([tokens[position] for position in positions])
            if not ids.size:  # the tokenizer kept none of the characters
                return Embedded(positions, np.zeros((len(ids), self.width), np.float32), [False] * len(ids))
            with model_faults(self.name):
                vectors = self._pooled(self._run(ids))
                if not np.isfinite(vectors).all():
                    raise ValueError("it gives values that are not finite")
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
            is_full = ids.shape[1] == limit
            cut = [
                is_full and len(self._longer.encode(texts[position]).ids) > limit for position in positions
            ]
            return Embedded(positions, vectors, cut)

        return thread_map(work, batches, n_jobs)

    def _run(self, ids: np.ndarray) -> np.ndarray:
        values = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.broadcast_to(np.arange(ids.shape[1]), ids.shape),
        }
        feed = {name: values[name].astype(kind) for name, kind in self._inputs.items()}
        return self._session.run([self._output], feed)[0].astype(np.float32, copy=False)

    def _pooled(self, output: np.ndarray) -> np.ndarray:
        if self.pools_itself:
            return output
        return np.hstack([pool(output, mode) for mode in self.settings.pooling or ["mean"]])


def pool(states: np.ndarray, mode: str) -> np.ndarray:
    """(n, d) from the (n, tokens, d) states of texts without padding."""
    length = states.shape[1]
    match mode:
        case "cls":
            return states[:, 0]
        case "lasttoken":
            return states[:, -1]
        case "max":
            return states.max(axis=1)
        case "weightedmean":
            return np.average(states, axis=1, weights=np.arange(1, length + 1, dtype=states.dtype))
        case "mean_sqrt_len_tokens":
            return states.sum(axis=1) / length**0.5
    return states.mean(axis=1)


def _tokenizer(described: dict[str, Any], most_tokens: int) -> Any:
    from tokenizers import Tokenizer

    truncation = {"direction": "Right", "max_length": most_tokens, "strategy": "LongestFirst", "stride": 0}
    tokenizer: Any = Tokenizer.from_str(json.dumps(described | {"truncation": truncation, "padding": None}))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # since tokenizers 1.0

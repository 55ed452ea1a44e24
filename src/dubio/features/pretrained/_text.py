"""Texts to unit vectors, by a model's ONNX graph or, if it has none, by transformers."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._runtime import thread_map
from ..._wording import listing
from ._cache import Embedding
from ._languages import MOST_LOST, in_other_scripts
from ._model import CARD, TORCH_WEIGHTS, ModelSource, Pretrained, fingerprint_of, require, unit_length
from ._text_settings import Card, is_english, read_card, read_settings

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
GRAPHS = ("onnx/model.onnx", "model.onnx")
POOLED = "sentence_embedding"  # the output of a graph that does its own pooling
BATCH_TOKENS = 512  # few enough that a layer's activations stay in the processor's cache


class TextModel(Pretrained):
    noun = "text"
    extra = ("text", "tokenizers", "huggingface_hub")
    weights = (*(f"{graph}*" for graph in GRAPHS), *TORCH_WEIGHTS)  # a large graph has its weights beside it

    def __init__(self, folder: Path, source: ModelSource) -> None:
        super().__init__(folder, source)
        self._graph, tokenizer = _graph(folder), folder / "tokenizer.json"
        if self._graph is None:
            weights = self.torch_weights()
        else:
            weights = [self._graph, *sorted(self._graph.parent.glob(f"{self._graph.name}?data"))]
        if not (weights and tokenizer.is_file()):
            raise InputError(
                f"{self} has no {'tokenizer.json' if weights else 'model.onnx or model.safetensors'}. Choose "
                f"one that has, such as {DEFAULT_MODEL}."
            )
        card = (folder / CARD).read_text("utf-8", "replace") if (folder / CARD).is_file() else ""
        self.settings = read_settings(self.read)
        self.card, self._is_english = read_card(card, self.read, self.settings), is_english(card, self.read)
        self.fingerprint = fingerprint_of(self.settings, [tokenizer, *weights])
        self._described = self.read(tokenizer.name)
        self._tokenizer = _tokenizer(self._described, self.settings.most_tokens)

    def cannot_read(self, texts: pl.Series) -> np.ndarray:
        """A mask of the texts in a script that it was not trained on, or that become the unknown token."""
        lost = in_other_scripts(texts)
        if lost.any() and not self._is_english:
            vocabulary = self._described["model"]
            unknown = vocabulary.get("unk_id", self._tokenizer.token_to_id(vocabulary.get("unk_token") or ""))
            n_special = len(self._tokenizer.encode("").ids)
            words = texts.filter(lost).str.replace_all(r"[\p{Latin}\p{ASCII}]+", " ").to_list()
            tokens = (encoding.ids for encoding in self._tokenizer.encode_batch(words))
            lost[lost] = [ids.count(unknown) >= MOST_LOST * (len(ids) - n_special) for ids in tokens]
        return lost

    def states_pooling(self) -> bool:
        if self.settings.pooling or self.card.pooling:
            return True
        with self.running() as network:
            return self._pools_itself(network)

    def embed(self, texts: Sequence[str], card: Card, n_jobs: int | None) -> Iterator[dict[int, Embedding]]:
        """A batch holds texts of one length, so no time goes on padding and none affects another."""
        prompt, limit = self.settings.prompt + card.prefix, self.settings.most_tokens
        texts = [(prompt + text).lower() if self.settings.lower_case else prompt + text for text in texts]

        def work(positions: list[int]) -> dict[int, Embedding]:
            ids = np.array([tokens[position] for position in positions])
            vectors = network(ids)
            if vectors.ndim == 3:
                vectors = np.hstack([pool(vectors, mode) for mode in self.settings.pooling or [card.pooling]])
            is_full = ids.shape[1] == limit
            return {
                at: Embedding(vector, is_full and len(self._longer.encode(texts[at]).ids) > limit)
                for at, vector in zip(positions, unit_length(vectors), strict=True)
            }

        with self.running() as network:
            tokens = [np.array(encoding.ids) for encoding in self._tokenizer.encode_batch(texts)]
            yield from thread_map(work, _batches([len(ids) for ids in tokens]), n_jobs)

    def load(self) -> Callable[[np.ndarray], np.ndarray]:
        network = self._by_transformers() if self._graph is None else self._by_onnx(self._graph)
        if self.settings.further_steps and not self._pools_itself(network):
            raise InputError(
                f"{self} has steps after its pooling: {listing(self.settings.further_steps)}. Export it "
                f"whole to ONNX, with an output named {POOLED}, or choose another."
            )
        return network

    @cached_property
    def _longer(self) -> Any:
        return _tokenizer(self._described, self.settings.most_tokens + 1)

    def _pools_itself(self, network: Callable[[np.ndarray], np.ndarray]) -> bool:
        return network(np.array([self._tokenizer.encode("a b").ids])).ndim == 2

    def _by_transformers(self) -> Callable[[np.ndarray], np.ndarray]:
        model, _ = self.load_torch()
        model = model.get_encoder() if model.config.is_encoder_decoder else model
        import torch

        return lambda ids: model(input_ids=torch.from_numpy(ids)).last_hidden_state.numpy()

    def _by_onnx(self, graph: Path) -> Callable[[np.ndarray], np.ndarray]:
        require(str(self), "text", "onnxruntime")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # whole batches on threads scale better than parts of one
        options.log_severity_level = 4  # its errors are raised as well
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        inputs = {
            given.name: np.int32 if "int32" in given.type else np.int64 for given in session.get_inputs()
        }
        outputs = [output.name for output in session.get_outputs()]
        output = POOLED if POOLED in outputs else outputs[0]
        if output == "logits":
            raise ValueError("it gives a classifier's scores")

        def network(ids: np.ndarray) -> np.ndarray:
            values = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
                "position_ids": np.broadcast_to(np.arange(ids.shape[1]), ids.shape),
            }
            feed = {name: values[name].astype(kind) for name, kind in inputs.items()}
            return session.run([output], feed)[0].astype(np.float32, copy=False)

        return network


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


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Positions of texts of one length. A text of which the tokenizer kept nothing is in none."""
    by_length = defaultdict(list)
    for position, length in enumerate(lengths):
        by_length[length].append(position)
    for length in sorted(by_length.keys() - {0}, reverse=True):
        positions, size = by_length[length], max(1, BATCH_TOKENS // length)
        yield from (positions[first : first + size] for first in range(0, len(positions), size))


def _graph(folder: Path) -> Path | None:
    usual = [folder / name for name in GRAPHS if (folder / name).is_file()]
    others = [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
    return usual[0] if usual else others[0] if len(others) == 1 else None


def _tokenizer(described: dict[str, Any], most_tokens: int) -> Any:
    from tokenizers import Tokenizer

    truncation = {"direction": "Right", "max_length": most_tokens, "strategy": "LongestFirst", "stride": 0}
    tokenizer: Any = Tokenizer.from_str(json.dumps(described | {"truncation": truncation, "padding": None}))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # since tokenizers 1.0

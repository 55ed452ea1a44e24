"""Texts to unit vectors, by a model's ONNX graph or, if it has none, by transformers."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._runtime import thread_map
from ..._wording import listing
from ...stats._groups import spans
from .._words import MOST_LOST, in_other_scripts
from ._cache import Embedding
from ._model import (
    CARD,
    TORCH_WEIGHTS,
    ModelSource,
    Network,
    Pretrained,
    fingerprint_of,
    require,
    unit_length,
)
from ._text_settings import Card, is_english, read_card, read_settings

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
GRAPHS = ("onnx/model.onnx", "model.onnx")
POOLED = "sentence_embedding"  # the output of a graph that does its own pooling
BATCH_TOKENS = 512  # few enough that a layer's activations stay in the processor's cache
POOLS: dict[str, Callable[[np.ndarray], np.ndarray]] = {  # from (n, tokens, d) states without padding
    "cls": lambda x: x[:, 0],
    "lasttoken": lambda x: x[:, -1],
    "max": lambda x: x.max(axis=1),
    "mean": lambda x: x.mean(axis=1),
    "mean_sqrt_len_tokens": lambda x: x.sum(axis=1) / x.shape[1] ** 0.5,
    "weightedmean": lambda x: np.average(x, axis=1, weights=np.arange(1, x.shape[1] + 1, dtype=x.dtype)),
}


class TextModel(Pretrained):
    noun = "text"
    extra = ("text", "tokenizers", "huggingface_hub")
    weights = (*(f"{graph}*" for graph in GRAPHS), *TORCH_WEIGHTS)  # a large graph has its weights beside it

    def __init__(self, source: ModelSource, folder: Path) -> None:
        super().__init__(source, folder)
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
        self.card = read_card(card, self.read, self.settings)
        self._is_english = is_english(card, self.read)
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

    def embed(self, texts: Sequence[str], card: Card, n_jobs: int | None) -> Iterator[dict[str, Embedding]]:
        """A batch holds texts of one length, so no time goes on padding and none affects another."""
        prompted = [self.settings.prompt + card.prefix + text for text in texts]
        if self.settings.lower_case:
            prompted = [text.lower() for text in prompted]
        modes, limit = self.settings.pooling or [card.pooling or "mean"], self.settings.most_tokens

        def is_cut(at: int) -> bool:
            return len(tokens[at]) == limit and len(self._longer.encode(prompted[at]).ids) > limit

        def work(batch: np.ndarray) -> dict[str, Embedding]:
            vectors = network(np.array([tokens[at] for at in batch]))
            if vectors.ndim == 3:
                vectors = np.hstack([POOLS[mode](vectors) for mode in modes])
            vectors = unit_length(vectors)
            return {texts[at]: Embedding(vectors[j], is_cut(at)) for j, at in enumerate(batch)}

        with self.running() as network:
            tokens = [np.array(encoding.ids) for encoding in self._tokenizer.encode_batch(prompted)]
            yield from thread_map(work, _batches([len(ids) for ids in tokens]), n_jobs)

    def load(self) -> Network:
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

    def _pools_itself(self, network: Network) -> bool:
        return network(np.array([self._tokenizer.encode("a b").ids])).ndim == 2

    def _by_transformers(self) -> Network:
        model, _ = self.load_torch()
        model = model.get_encoder() if model.config.is_encoder_decoder else model
        import torch

        return lambda ids: model(input_ids=torch.from_numpy(ids)).last_hidden_state.numpy()

    def _by_onnx(self, graph: Path) -> Network:
        require(str(self), "text", "onnxruntime")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # whole batches on threads scale better than parts of one
        options.log_severity_level = 4  # its errors are raised as well
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        inputs = {one.name: np.int32 if "int32" in one.type else np.int64 for one in session.get_inputs()}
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


def _batches(lengths: list[int]) -> Iterator[np.ndarray]:
    """Positions of texts of one length. A text of which the tokenizer kept nothing is in none."""
    for length in sorted(set(lengths) - {0}, reverse=True):
        positions = np.flatnonzero(np.equal(lengths, length))
        yield from (positions[span] for span in spans(len(positions), max(1, BATCH_TOKENS // length)))


def _graph(folder: Path) -> Path | None:
    """The usual one, or else the only one."""
    usual = [folder / name for name in GRAPHS if (folder / name).is_file()]
    found = usual[:1] or [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
    return found[0] if len(found) == 1 else None


def _tokenizer(described: dict[str, Any], most_tokens: int) -> Any:
    from tokenizers import Tokenizer

    truncation = {"direction": "Right", "max_length": most_tokens, "strategy": "LongestFirst", "stride": 0}
    tokenizer: Any = Tokenizer.from_str(json.dumps(described | {"truncation": truncation, "padding": None}))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # since tokenizers 1.0

"""A tiny embedding model, in which a token's state is a row of a table, and texts in its words."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import polars as pl
import pytest
from onnx import TensorProto, helper, numpy_helper

from dubio.cli._app import main

TOPICS = {
    "food": "bread soup rice beans salad cheese apple onion",
    "sport": "goal match team coach score league racket referee",
    "money": "bank loan price tax share wage coin budget",
    "weather": "rain snow wind cloud storm frost fog thunder",
}
COMMON = "the a of and to in is it on was for that with as at by"
VOCABULARY = ["[UNK]", "[CLS]", "[SEP]", *COMMON.split(), *" ".join(TOPICS.values()).split()]
WIDTH = 12


class TinyModel(NamedTuple):
    folder: Path
    table: np.ndarray

    def ids(self, text, most=None):
        words = text.lower().split()[: most and most - 2]
        return [1, *(VOCABULARY.index(word) if word in VOCABULARY else 0 for word in words), 2]

    def states(self, text, most=None):
        """(tokens, d), worked out without the tokenizer or the graph."""
        return self.table[self.ids(text, most)]

    def write(self, name, content):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(json.dumps(content))


def _tokenizer():
    return {
        "version": "1.0",
        "truncation": None,
        "padding": {
            "strategy": {"Fixed": 64},
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[UNK]",
        },
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "decoder": None,
        "model": {
            "type": "WordLevel",
            "unk_token": "[UNK]",
            "vocab": {w: i for i, w in enumerate(VOCABULARY)},
        },
    }


@pytest.fixture
def make_model(tmp_path):
    def make(name="model", seed=0, pooled=False):
        rng = np.random.default_rng(seed)
        table = rng.normal(size=(len(VOCABULARY), WIDTH))
        table[-8 * len(TOPICS) :] += np.repeat(6 * np.eye(len(TOPICS), WIDTH), 8, axis=0)
        table = table.astype(np.float32)
        nodes = [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])]
        outputs = [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, ["n", "t", WIDTH])]
        if pooled:
            nodes.append(
                helper.make_node(
                    "ReduceMin", ["last_hidden_state"], ["sentence_embedding"], axes=[1], keepdims=0
                )
            )
            outputs.append(
                helper.make_tensor_value_info("sentence_embedding", TensorProto.FLOAT, ["n", WIDTH])
            )
        inputs = [
            helper.make_tensor_value_info(one, TensorProto.INT64, ["n", "t"])
            for one in ("input_ids", "attention_mask")
        ]
        graph = helper.make_graph(nodes, "tiny", inputs, outputs, [numpy_helper.from_array(table, "table")])
        model = TinyModel(tmp_path / name, table)
        (model.folder / "onnx").mkdir(parents=True)
        onnx.save(
            helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]),
            model.folder / "onnx/model.onnx",
        )
        model.write("tokenizer.json", _tokenizer())
        model.write("config.json", {})
        model.write("1_Pooling/config.json", {"pooling_mode_mean_tokens": True})
        return model

    return make


@pytest.fixture
def model(make_model):
    return make_model()


@pytest.fixture(scope="session")
def corpus():
    """Make a table of texts, so many on each topic."""

    def make(seed=0, **sizes):
        rng, labels = np.random.default_rng(seed), np.repeat(list(sizes), list(sizes.values()))
        words = ([*rng.choice(TOPICS[label].split(), 6), *rng.choice(COMMON.split(), 5)] for label in labels)
        return pl.DataFrame({"text": [" ".join(rng.permutation(one)) for one in words], "label": labels})

    return make


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command in the models' folder, and return all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = " ".join("".join(capsys.readouterr()).split())
        assert stop.value.code == status, printed
        return printed

    return run

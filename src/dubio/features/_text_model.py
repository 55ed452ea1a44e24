"""An embedding model's files, from a folder or the Hugging Face Hub, and what they say of its use."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import InputError
from .._wording import listing, quote, quote_path

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# The default is a conversion that lacks its source's settings, which are mean pooling and this length.
DEFAULT_SOURCE, DEFAULT_SOURCE_TOKENS = "sentence-transformers/all-MiniLM-L6-v2", 256
USUAL_TOKENS = 512  # for a model that states no limit
NO_LIMIT = 10**6  # transformers writes a huge number for none

GRAPHS = ("onnx/model.onnx", "model.onnx")
DOWNLOADED = ["*.json", *(f"{graph}*" for graph in GRAPHS)]  # a large graph has its weights beside it
POOLINGS = {  # the names that sentence-transformers gives them now, and gave them before
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


class Source(NamedTuple):
    name: str  # as the user gave it
    folder: str | None = None  # absolute, unless the name is the hub's
    revision: str | None = None  # the hub's commit, once it is known


class Settings(NamedTuple):
    most_tokens: int
    pooling: tuple[str, ...]  # empty if the model does not say
    further_steps: tuple[str, ...]  # after pooling, which only the graph itself can take
    prompt: str
    lower_case: bool


class ModelFiles(NamedTuple):
    graph: Path
    tokenizer: Path
    settings: Settings
    fingerprint: str  # of all that decides an embedding


def source_of(name: str) -> Source:
    """A folder if there is one of that name, and otherwise a model of the hub."""
    path = Path(name).expanduser()
    is_local = path.is_dir() or not _HUB_NAME.fullmatch(name)
    return Source(name, str(path.absolute()) if is_local else None)


def find_model(source: Source) -> tuple[Path, Source]:
    """The model's folder, downloaded if need be, and the source that leads to that very one again."""
    if lacking := [name for name in ("onnxruntime", "tokenizers", "huggingface_hub") if not find_spec(name)]:
        raise InputError(
            f'Text needs {listing(lacking)}. Install the extra dubio[text]: pip install ".[text]".'
        )
    if source.folder is None:
        folder = _from_hub(source)
        return folder, source._replace(revision=folder.name)
    if not Path(source.folder).is_dir():
        raise InputError(
            f"There is no folder {quote_path(Path(source.folder))}. Give the folder that holds the text "
            "model, or its name on the Hugging Face Hub, with --text-model (text_model= in Python)."
        )
    return Path(source.folder), source


def _from_hub(source: Source) -> Path:
    from huggingface_hub import snapshot_download

    def snapshot(*, offline: bool) -> Path:
        return Path(
            snapshot_download(
                source.name, revision=source.revision, allow_patterns=DOWNLOADED, local_files_only=offline
            )
        )

    with suppress(OSError, ValueError):  # a model that is here needs no network
        folder = snapshot(offline=True)
        if _graph(folder) and all((folder / name).is_file() for name in ("tokenizer.json", "config.json")):
            return folder
    try:
        return snapshot(offline=False)
    except Exception as error:  # those of the hub's HTTP client, which differs by version, share no base
        raise InputError(
            f"The text model {quote(source.name, 200)} is not a folder here, and could not be downloaded "
            f"from the Hugging Face Hub ({type(error).__name__}). Check the name and the network, or give "
            "a folder that holds the model with --text-model (text_model= in Python)."
        ) from error


def _graph(folder: Path) -> Path | None:
    usual = [folder / name for name in GRAPHS if (folder / name).is_file()]
    others = [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
    return usual[0] if usual else others[0] if len(others) == 1 else None


@contextmanager
def model_faults(name: str) -> Iterator[None]:
    """onnxruntime and tokenizers raise bare exceptions on a file that they cannot use."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"The text model {quote(name, 200)} is damaged, or is not a model that embeds text "
            f"({quote(error, 200)}). Copy it again, or choose another with --text-model."
        ) from error


def read_model(folder: Path, name: str) -> ModelFiles:
    graph, tokenizer = _graph(folder), folder / "tokenizer.json"
    if graph is None or not tokenizer.is_file():
        raise InputError(
            f"The text model {quote(name, 200)} has no {'tokenizer.json' if graph else 'model.onnx'}. Choose "
            f"one that is published in ONNX, such as {DEFAULT_MODEL}, or export this one to ONNX."
        )
    settings = _settings(folder)
    digest = hashlib.sha256(json.dumps(settings).encode())
    for path in (tokenizer, graph, *sorted(graph.parent.glob(f"{graph.name}?data"))):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return ModelFiles(graph, tokenizer, settings, digest.hexdigest()[:32])


def _settings(folder: Path) -> Settings:
    """As sentence-transformers reads them."""

    def read(name: str) -> Any:
        return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}

    steps = {step["type"].rpartition(".")[2]: step["path"] for step in read("modules.json")}
    stated = read(f"{Path(steps.get('Pooling', '1_Pooling')).name}/config.json")
    pooling = stated.get("pooling_mode") or [
        mode for mode, former in POOLINGS.items() if stated.get(f"pooling_mode_{former}")
    ]
    pooling = [pooling] if isinstance(pooling, str) else pooling
    network, sentence = read("config.json"), read("sentence_bert_config.json")
    is_default = network.get("_name_or_path") == DEFAULT_SOURCE
    limit = read("tokenizer_config.json").get("model_max_length") or NO_LIMIT
    if limit >= NO_LIMIT:
        limit = (read("tokenizer.json").get("truncation") or {}).get("max_length", USUAL_TOKENS)
    limit = sentence.get("max_seq_length") or min(limit, DEFAULT_SOURCE_TOKENS if is_default else limit)
    prompts = read("config_sentence_transformers.json")
    prompt = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name")) or ""
    further = [step for step in steps if step not in ("Transformer", "Pooling", "Normalize")]
    further += [f"{mode} pooling" for mode in pooling if mode not in POOLINGS]
    if prompt and not stated.get("include_prompt", True):
        further.append("pooling without the prompt")
    return Settings(
        most_tokens=int(min(limit, network.get("max_position_embeddings") or limit)),
        pooling=tuple(pooling or ["mean"] * is_default),
        further_steps=tuple(further),
        prompt=prompt,
        lower_case=bool(sentence.get("do_lower_case")),
    )

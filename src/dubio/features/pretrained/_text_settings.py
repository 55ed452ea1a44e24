"""What a text model's settings and its card say of its use."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

# The default is a conversion that lacks its source's settings, which are mean pooling and this length.
DEFAULT_SOURCE, DEFAULT_SOURCE_TOKENS = "sentence-transformers/all-MiniLM-L6-v2", 256
USUAL_TOKENS = 512  # for a model that states no limit
NO_LIMIT = 10**6  # transformers writes a huge number for none
POOLINGS = {  # the names that sentence-transformers gives them now, and gave them before
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
TASKS = ("classification", "clustering")  # the prompts that suit embeddings used as features
E5_MODELS = r"intfloat/(multilingual-)?e5-(small|base|large)"


class TextSettings(NamedTuple):
    """A fingerprint covers these, so a change to how they are read would refuse saved models."""

    most_tokens: int
    pooling: tuple[str, ...]  # empty if the model does not say
    further_steps: tuple[str, ...]  # after pooling, which only an ONNX graph can take
    prompt: str
    lower_case: bool


class Card(NamedTuple):
    """What the model's authors ask for, where the `TextSettings` are silent."""

    prefix: str = ""
    pooling: str = ""


def read_settings(read: Callable[[str], Any]) -> TextSettings:
    """As sentence-transformers reads them."""
    steps = {step["type"].rpartition(".")[2]: step["path"] for step in read("modules.json")}
    stated = read(f"{Path(steps.get('Pooling', '1_Pooling')).name}/config.json")
    pooling = stated.get("pooling_mode") or [
        mode for mode, former in POOLINGS.items() if stated.get(f"pooling_mode_{former}")
    ]
    pooling = [pooling] if isinstance(pooling, str) else pooling
    sentence = read("sentence_bert_config.json")
    limit = read("tokenizer_config.json").get("model_max_length") or NO_LIMIT
    if limit >= NO_LIMIT:
        limit = (read("tokenizer.json").get("truncation") or {}).get("max_length", USUAL_TOKENS)
    if _origin(read) == DEFAULT_SOURCE:
        pooling, limit = pooling or ["mean"], min(limit, DEFAULT_SOURCE_TOKENS)
    limit = sentence.get("max_seq_length") or limit
    prompts = read("config_sentence_transformers.json")
    prompt = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name")) or ""
    further = [step for step in steps if step not in ("Transformer", "Pooling", "Normalize")]
    further += [f"{mode} pooling" for mode in pooling if mode not in POOLINGS]
    if prompt and not stated.get("include_prompt", True):
        further.append("pooling without the prompt")
    return TextSettings(
        most_tokens=int(min(limit, read("config.json").get("max_position_embeddings") or limit)),
        pooling=tuple(pooling),
        further_steps=tuple(further),
        prompt=prompt,
        lower_case=bool(sentence.get("do_lower_case")),
    )


def read_card(card: str, read: Callable[[str], Any], settings: TextSettings) -> Card:
    """From its named prompts, and the examples on its card."""
    named = read("config_sentence_transformers.json").get("prompts") or {}
    prompts = {name.lower(): prompt for name, prompt in named.items()}
    shown = set(re.findall(r"""["'`](classification|clustering|query|passage): """, card))
    prefixes = [prompts[task] for task in TASKS if prompts.get(task)]
    prefixes += [f"{task}: " for task in TASKS if task in shown]
    if {"query", "passage"} <= shown or re.search(E5_MODELS, _origin(read)):
        prefixes.append("query: ")
    example = re.search(r"""pooling["']?: ["'](cls|mean)["']""", card)
    prefix = prefixes[0] if prefixes and not settings.prompt else ""
    return Card(prefix, example[1] if example and not settings.pooling else "")


def is_english(card: str, read: Callable[[str], Any]) -> bool:
    """Whether the card's metadata name that language alone."""
    stated = re.search(r"^language:\s*(- *|\[)?en\]?\r?\n(?! *- )", card, re.MULTILINE)
    return bool(stated) or _origin(read) == DEFAULT_SOURCE


def _origin(read: Callable[[str], Any]) -> str:
    """The model of which this one is a conversion. A conversion's card seldom repeats its advice."""
    return read("config.json").get("_name_or_path") or ""

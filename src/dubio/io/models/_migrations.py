"""Files of formats 1 and 2, as format 3 would hold them. Nothing else in dubio knows those formats."""

from typing import Any, NamedTuple

import numpy as np

from ...auditing._result import AuditResult
from ...estimators._auditor import ClassSummary
from ...stats._groups import first_rows
from ._classifier_1 import Classifier1
from ._records import Fetch, from_plain
from ._schema import Settings, StoredModel, StoredRows, are_codes, is_mask, read_encoder, require


class Audit2(NamedTuple):
    """Format 1 has the fields without a default. Labels are positions in the classes, and -1 is none."""

    labels: np.ndarray
    suggested: np.ndarray
    mislabel_proba: np.ndarray
    flagged: np.ndarray
    disputed: np.ndarray
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    verdict: str
    probable: np.ndarray | None = None
    cluster: np.ndarray | None = None
    checked: np.ndarray | None = None  # the class that a re-check gave
    groups: np.ndarray | None = None
    group_names: np.ndarray | None = None
    ids: np.ndarray | None = None


def from_format_2(manifest: dict[str, Any], fetch: Fetch) -> StoredModel:
    """It differs in the encoder, and in an audit's results. It has no roles and no specimens' hashes."""
    audit = summary = None
    if (node := manifest["audit"]) is not None:
        audit = _audit(from_plain(node, Audit2, fetch), from_plain(manifest["seed"], int, fetch))
        summary = from_plain(node, ClassSummary, fetch)
    encoder = read_encoder(_in_blocks(manifest["encoder"]), fetch)
    return from_plain(manifest, StoredModel, fetch, encoder=encoder, audit=audit, summary=summary)


def from_format_1(manifest: dict[str, Any], fetch: Fetch) -> StoredModel:
    """An auditor has results but no rows. A classifier has the numeric columns of its trusted rows."""

    def read(node: Any, hint: Any = np.ndarray) -> Any:
        return from_plain(node, hint, fetch)

    state, kind = manifest["state"], manifest["estimator"]
    encoder, classes = read_encoder(_in_blocks(state["encoder"]), fetch), read(state["classes"])
    classifier = read(state["model"] if kind == "LabelAuditor" else state["model"]["classifier"], Classifier1)
    width = len(classifier.members.scaling.low)
    rows, audit, summary, seed = StoredRows(np.empty((0, width)), np.empty(0, int), None, None), None, None, 0
    if kind == "LabelAuditor":
        old = read(state | {"labels": state["recorded"], "suggested": state["suggested_labels"]}, Audit2)
        audit = _audit(old._replace(suggested=np.searchsorted(classes, old.suggested)), seed)
        summary = ClassSummary(read(state["flip_matrix"]))
    elif known := state["model"]["known"]:
        X, seed = read(known["X"]), read(state["model"]["seed"], int)
        padding = [(0, 0), (0, width - X.shape[1])]
        missing = (
            np.pad(np.zeros(X.shape, bool), padding, constant_values=True) if encoder.categories else None
        )
        rows = StoredRows(np.pad(X, padding), read(known["label"]), read(known["group"]), missing)
    settings, notes = read(manifest["settings"], Settings), read(state["notes"], list[str])
    return StoredModel(kind, settings, encoder, classes, notes, rows, seed, audit, summary, classifier)


def _audit(old: Audit2, seed: int) -> AuditResult:
    y, n = old.labels, len(old.labels)
    checked = np.full(n, -1) if old.checked is None else old.checked
    fits = is_mask(old.flagged, n) and is_mask(old.disputed, n) and are_codes(checked, n, -1, 2**31)
    require(fits and are_codes(y, n, -1, 2**31), "the results")
    cases = [(checked >= 0) & (checked != y), checked >= 0, y < 0, old.flagged, old.disputed]
    specimen = None
    if old.groups is not None:
        codes = np.unique(np.column_stack([old.groups, y]), axis=0, return_inverse=True)[1]
        specimen = first_rows(codes)[codes]
    shared = {name: value for name, value in old._asdict().items() if name in AuditResult._fields}
    if old.probable is None:
        shared["probable"] = np.where(old.flagged | (y < 0), old.suggested, y)
    status = np.select(cases, [5, 4, 3, 2, 1]).astype(np.int8)
    wrong = old.mislabel_proba.astype(np.float64)  # all that these formats keep of a row's classes
    extra = {"percent_sure": np.round(100 * np.maximum(wrong, 1 - wrong)).astype(np.uint8)}
    return AuditResult(y=y, status=status, seed=seed, extra=extra, specimen=specimen, **shared)


def _in_blocks(node: dict[str, Any]) -> dict[str, Any]:
    """The flat record of an old encoder as blocks that fill the same columns of the stored rows."""
    text, kind = node.get("text"), "number" if node["input_axis"] is None else "spectrum"
    blocks = [node | {"kind": kind, "columns": node["numeric"]}] if node["numeric"] else []
    blocks += [text | {"kind": "text", "card": {}}] if text else []
    blocks += [category | {"kind": "category"} for category in node["categories"]]
    return node | {"blocks": blocks, "repeats": text["repeats"] if text and node["numeric"] else 0}

"""One verdict for each specimen of a batch, from those on its rows."""

import polars as pl

COLUMNS = "group n_rows label n_agreeing nearest_known novelty_proba status p_value claimed conforms"


def judge_specimens(*shares: pl.LazyFrame) -> pl.DataFrame:
    """From the columns of rows.csv, in ``shares`` that split no group.

    The label is a specimen's commonest, and the p-value its upper median. So a specimen conforms
    unless most of its rows do not. A group that makes several claims is a specimen for each.
    """
    specimens = pl.concat(_judged(rows).collect() for rows in shares).sort("first")
    return specimens.select(name for name in COLUMNS.split() if name in specimens.columns)


def _judged(rows: pl.LazyFrame) -> pl.LazyFrame:
    columns, p_value = rows.collect_schema().names(), pl.col("p_value")
    keys, rows = [name for name in ("group", "claimed") if name in columns], rows.drop_nulls("group")
    votes = rows.group_by(*keys, "label", "status").agg(
        pl.col("nearest_known").mode().min(), n_agreeing=pl.len(), weight=pl.col("known_proba").sum()
    )
    winners = votes.sort("n_agreeing", "weight", "label").group_by(keys).last()
    measures = {
        "n_rows": pl.len(),
        "first": pl.col("row").min(),
        "novelty_proba": pl.col("novelty_proba").median(),
    }
    if "p_value" in columns:
        measures["p_value"] = p_value.quantile(0.5, "higher")
    if "conforms" in columns:
        passed, claims = pl.col("conforms").sum(), pl.col("conforms").count()
        measures["conforms"] = pl.when(claims > 0).then((passed > 0) & (2 * passed >= p_value.count()))
    return rows.group_by(keys).agg(**measures).join(winners, keys, nulls_equal=True)

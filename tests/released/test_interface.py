"""Programs written for a release keep working. A release's record is made once, and never edited."""

import json
from pathlib import Path

import pytest
from typer.main import get_command

from dubio.cli._app import app

RECORDS = sorted(Path(__file__).parent.glob("*/interface.json"))
REQUIRED = "<class 'inspect._empty'>"


@pytest.fixture(params=RECORDS, ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def test_names_options_files_and_summary_keys_remain(released, interface):
    for owner, names in released["unordered"].items():
        assert set(names) <= set(interface["unordered"][owner]), owner


def test_columns_keep_their_order_and_new_ones_come_last(released, interface):
    for table, columns in released["ordered"].items():
        assert interface["ordered"][table][: len(columns)] == columns, table


def test_calls_keep_their_arguments_and_need_no_new_ones(released, interface):
    for function, before in released["calls"].items():
        now = interface["calls"][function]
        before = [argument for argument in before if not argument[0].startswith("_")]
        positional = [argument[0] for argument in before if argument[1] != "KEYWORD_ONLY"]
        assert [argument[0] for argument in now if argument[1] != "KEYWORD_ONLY"][
            : len(positional)
        ] == positional
        defaults, required = {name: default for name, _, default in now}, set()
        for name, _, default in before:
            assert default in (defaults[name], REQUIRED), (function, name)
            required |= {name} if default == REQUIRED else set()
        assert {name for name in defaults if defaults[name] == REQUIRED} <= required, function


@pytest.mark.parametrize(
    "line",
    [
        "audit a.csv --method network --preprocess raman --ignore a --ignore b",
        "audit a.csv --method auto --preprocess nir --seed 1 --jobs 2",
        "classify a.csv b.csv --method brand --keep a --keep b",
        "classify a.csv b.csv --method auto",
        "fit a.csv --out lab.dubio --preprocess nir",
        "demo",
    ],
)
def test_released_commands_still_parse(line):
    name, *arguments = line.split()
    assert get_command(app).commands[name].make_context(name, arguments).params

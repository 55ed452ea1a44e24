"""The manual's code runs, its links lead somewhere, and it covers the public interface."""

import inspect
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

import dubio
from dubio.cli._app import app

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
COMMANDS = get_command(app).commands


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_a_pages_python_runs_from_top_to_bottom(page, tmp_path, monkeypatch, request):
    if page == "docs/text.md":
        request.getfixturevalue("real_text_model")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), namespace)
    assert any(
        getattr(value, "__module__", getattr(value, "__name__", "")).startswith("dubio")
        for value in namespace.values()
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if re.search("^dubio ", "".join(blocks(page, "sh")), re.M)]
)
def test_a_pages_commands_parse(page):
    for line in re.findall(r"^dubio (.*)", "".join(blocks(page, "sh")), re.M):
        name, *arguments = shlex.split(line, comments=True)
        assert COMMANDS[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_somewhere(page):
    for target, heading in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text(encoding="utf-8")
    ):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert heading in [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


def test_every_option_is_documented():
    page = PAGES["docs/command-line.md"].read_text(encoding="utf-8")
    options = {
        name for command in COMMANDS.values() for parameter in command.params for name in parameter.opts
    }
    assert {name for name in options if name.startswith("--") and f"`{name}" not in page} == set()


@pytest.mark.parametrize("name", dubio.__all__)
def test_every_public_name_and_argument_is_documented(name):
    page, value = PAGES["docs/python-api.md"].read_text(encoding="utf-8"), getattr(dubio, name)
    words = [name, *(value.__all__ if inspect.ismodule(value) else inspect.signature(value).parameters)]
    assert [word for word in words if word[0] != "_" and not re.search(rf"\b{word}\b", page)] == []

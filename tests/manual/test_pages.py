"""The manual's code runs, its links lead somewhere, and it covers the public interface."""

import inspect
import re
from pathlib import Path

import pytest
from typer.main import get_command

import dubio
from dubio.cli._app import app

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
NEED_A_MODEL = {"docs/text.md", "docs/pictures.md"}  # run beside the tiny models of their own tests
COMMANDS = get_command(app).commands


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.S | re.M)


def pages_with(language, pattern):
    return [
        page
        for page in sorted(PAGES.keys() - NEED_A_MODEL)
        if re.search(pattern, "".join(blocks(page, language)), re.M)
    ]


@pytest.mark.parametrize("page", pages_with("python", "dubio"))
def test_a_pages_python_runs_from_top_to_bottom(page, users_files, run_python):
    namespace = run_python(page)
    assert any(
        getattr(value, "__module__", getattr(value, "__name__", "")).startswith("dubio")
        for value in namespace.values()
    )


@pytest.mark.parametrize("page", pages_with("sh", "^dubio "))
def test_a_pages_commands_run(page, users_files, run_commands, request):
    needs_cluster = "$SCHEDULER" in "".join(blocks(page, "sh"))
    address = request.getfixturevalue("cluster").scheduler_address if needs_cluster else ""
    assert run_commands(page, SCHEDULER=address)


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
    if name in COMMANDS:  # its keywords are the command's options
        page += PAGES["docs/command-line.md"].read_text(encoding="utf-8").replace("-", "_").replace("__", " ")
    assert [word for word in words if word[0] != "_" and not re.search(rf"\b{word}\b", page)] == []

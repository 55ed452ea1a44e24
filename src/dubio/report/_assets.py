"""The files of static/, joined for a page that may load nothing."""

import re
from importlib.resources import files

STYLES = ("page.css", "browser.css", "print.css")
IMPORT = re.compile(r'^import [^;]* from "\./(\w+\.js)";\n', re.MULTILINE)


def page_style() -> str:
    return "".join(map(_read, STYLES))


def page_script() -> str:
    """main.js and what it imports, each after its own imports, as one module. So no two share a name."""
    bodies: dict[str, str] = {}

    def add(name: str) -> None:
        source = _read(name)
        for needed in IMPORT.findall(source):
            if needed not in bodies:
                add(needed)
        bodies[name] = re.sub("^export ", "", IMPORT.sub("", source), flags=re.MULTILINE)

    add("main.js")
    return "".join(bodies.values())


def _read(name: str) -> str:
    return (files("dubio.report") / "static" / name).read_text(encoding="utf-8")

"""What differs most between browsers: history, restored controls, and local files' storage and downloads.

Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi to the installed one.
"""

import json
import shutil
import subprocess
import time

import pytest
from websockets.sync.client import connect

READY = """new Promise(function poll(done) {
    const isReady = location.href.includes("report.html") && document.body?.dataset.ready;
    isReady ? done() : setTimeout(poll, 20, done);
})"""
STATE = """JSON.stringify({
    controls: [search.value, subset.value],
    lines: [...document.querySelectorAll("#lines .name")].map((name) => name.textContent),
    chosen: document.getElementById("title").textContent,
    decided: [...document.querySelectorAll(".decided")].map((mark) => mark.textContent),
})"""


class Tab:
    def __init__(self, socket):
        self.socket = socket
        self.call("session.new", capabilities={})
        self.context = self.call("browsingContext.getTree")["contexts"][0]["context"]

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.socket.recv(timeout=60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def go(self, how, **params):
        self.call(f"browsingContext.{how}", context=self.context, **params)

    def evaluate(self, code):
        outcome = self.call(
            "script.evaluate", expression=code, target={"context": self.context}, awaitPromise=True
        )
        assert outcome["type"] == "success", outcome
        return outcome["result"].get("value")

    def type(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        actions = [{"type": "key", "id": "keyboard", "actions": strokes}]
        self.call("input.performActions", context=self.context, actions=actions)


@pytest.fixture
def tab(tmp_path):
    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    if firefox is None:
        pytest.skip("there is no firefox on PATH")
    (profile := tmp_path / "profile").mkdir()
    settings = {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
    }
    (profile / "user.js").write_text(
        "".join(f'user_pref("{key}", {json.dumps(value)});' for key, value in settings.items())
    )
    command = [firefox, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "BiDi listening" in line).split()[-1]
            with connect(f"{address}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


@pytest.mark.usefixtures("no_figures")
def test_decisions_survive_back_reload_and_a_new_report_and_are_downloaded(pages, tab, tmp_path):
    report, other = tmp_path / "report.html", tmp_path / "other.html"
    report.write_text(pages["audit"](), encoding="utf-8")
    other.write_text("<p>Elsewhere</p>")
    tab.go("navigate", url=report.as_uri(), wait="complete")
    tab.evaluate(f"{READY}.then(() => subset.focus())")
    tab.type("F")
    tab.evaluate("search.focus()")
    tab.type("s1\ue015")  # the down arrow goes to the table
    tab.evaluate("document.getElementById('offer-s').click()")
    tab.type("\ue015")
    tab.evaluate("document.querySelector('.download-answers').click()")
    expected = {
        "controls": ["s1", "Flagged"],
        "lines": ["S111", "S101"],
        "chosen": "S101",
        "decided": ["→ class 2"],
    }
    assert json.loads(tab.evaluate(STATE)) == expected

    tab.go("navigate", url=other.as_uri(), wait="complete")
    tab.go("traverseHistory", delta=-1)
    assert json.loads(tab.evaluate(f"{READY}.then(() => {STATE})")) == expected
    tab.go("reload", wait="complete")
    assert json.loads(tab.evaluate(f"{READY}.then(() => {STATE})")) == expected

    report.write_text(pages["audit"](n=121), encoding="utf-8")
    tab.go("reload", wait="complete")
    assert json.loads(tab.evaluate(f"{READY}.then(() => {STATE})"))["decided"] == ["→ class 2"]
    sheet, deadline = tmp_path / "checked.csv", time.monotonic() + 60
    while not (sheet.exists() and sheet.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.05)
    lines = sheet.read_text("utf-8-sig").splitlines()
    assert lines == ["row,id,label,checked_label,fingerprint", "111,S111,class 0,class 2,k111"]

    sheet.write_text(f"{lines[0]}\n111,S111,class 0,class 1,k111\n", encoding="utf-8")
    picker = tab.call(
        "script.evaluate", expression="file", target={"context": tab.context}, awaitPromise=False
    )
    tab.call("input.setFiles", context=tab.context, element=picker["result"], files=[str(sheet)])
    loaded = "new Promise(function poll(done) { conflicts.hidden ? setTimeout(poll, 20, done) : done(); })"
    assert json.loads(tab.evaluate(f"{loaded}.then(() => {STATE})"))["decided"] == [
        "conflict: class 2 or class 1"
    ]

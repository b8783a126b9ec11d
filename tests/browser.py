"""Opens a page in headless Chromium, for the tests of every report."""

import json
import os
import shutil
import subprocess
import tempfile
from html import unescape
from pathlib import Path

import pytest

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
    "--window-size=1280,900",
]

# The pages allow no script of their own, so a second page looks at them through a frame.
_INSPECTOR = """<!doctype html><iframe src="{address}" width="{width}" height="900"></iframe>
<pre></pre><script>
onload = () => {{
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const texts = selector => all(selector).map(element => element.textContent.trim());
  let answer;
  try {{ answer = {{value: ({expression})}} }} catch (error) {{ answer = {{error: String(error)}} }}
  document.querySelector("pre").textContent = JSON.stringify(answer);
}}</script>"""


def inspect(page, expression, width=1240):
    """The value of a JavaScript expression, once ``page`` has loaded in a window of that ``width``.

    It may use ``page`` (the document), ``all(selector)`` and ``texts(selector)``.
    """
    with tempfile.TemporaryDirectory() as folder:
        inspector = Path(folder, "inspector.html")
        address = page.resolve().as_uri()
        inspector.write_text(_INSPECTOR.format(address=address, expression=expression, width=width))
        dom = _chromium("--dump-dom", inspector.as_uri())
    answer = json.loads(unescape(dom.partition("<pre>")[2].partition("</pre>")[0]))
    assert "error" not in answer, answer["error"]
    return answer.get("value")


def _chromium(*arguments):
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("needs Chromium on the PATH")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *_FLAGS, *as_root, f"--user-data-dir={profile}", *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout

"""The base of every page: one file that works offline, runs no script, and shows users' text as text.

A page is a template in ``templates/`` that extends ``page.html`` and fills its ``content`` block.
"""

import base64
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cbcd.core.errors import UsageError
from cbcd.core.files import write_output
from cbcd.report.words import printable


def write_page(path: Path, template: str, *, title: str, **context: Any) -> None:
    """Fill ``template`` and put it at ``path``, whole or not at all."""
    environment = Environment(
        loader=PackageLoader("cbcd.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template(template).render(title=title, **context)
    try:
        write_output(path, html.encode())
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}") from error


def data_uri(content: bytes, media_type: str) -> str:
    """An image as the value of a ``src`` attribute."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def link_between(page: Path, target: Path) -> str:
    """The ``href`` that leads from one local file to another, also after both have moved together."""
    return quote(os.fsencode(Path(os.path.relpath(target, page.parent)).as_posix()))


def _shown(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value

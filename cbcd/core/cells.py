"""Users' text in tables that we write: it stays text, in valid UTF-8, and reads back exactly.

Ordinary names are written as they are. The inverses leave alone what a person typed.
"""

import re

_MARK = "'"
# Control characters but the line feed, which CSV quotes; other line ends; bytes that were not UTF-8.
_UNPRINTABLE = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]"
# A spreadsheet that splits at semicolons would begin a cell after one of these.
_INNER_FORMULA = r"[;\n](?=[\s\"]*[=+@])|[;\n](?=\"*-)"
_FORMULA_OR_NUMBER = r"^[=+\-@'\s]|^[\d.,:/-]+([eE]\d+)?\Z"
_TO_CODE = rf"{_UNPRINTABLE}|{_INNER_FORMULA}|\s\Z"


def escape_cell(text: str) -> str:
    r"""``text`` for a CSV cell. If need be it gains an apostrophe in front, and ``\uXXXX`` codes."""
    if re.search(f"{_FORMULA_OR_NUMBER}|{_TO_CODE}", text):
        return _MARK + _encode(text, _TO_CODE)
    return text


def unescape_cell(cell: str) -> str:
    """The text that `escape_cell` made into ``cell``; any other cell is returned as it is."""
    if not cell.startswith(_MARK):
        return cell
    text = _decode(cell.removeprefix(_MARK))
    return text if escape_cell(text) == cell else cell


def escape_word(text: str) -> str:
    r"""``text`` as one field of a line that is split at white space, with ``\uXXXX`` codes."""
    return _encode(text, rf"{_UNPRINTABLE}|\s")


def unescape_word(word: str) -> str:
    text = _decode(word)
    return text if escape_word(text) == word else word


def _encode(text: str, pattern: str) -> str:
    return re.sub(rf"\\|{pattern}", lambda found: f"\\u{ord(found[0]):04x}", text)


def _decode(text: str) -> str:
    return re.sub(r"\\u([0-9a-f]{4})", lambda found: chr(int(found[1], 16)), text)

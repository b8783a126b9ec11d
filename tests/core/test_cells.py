import csv
import io
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbcd.core.cells import escape_cell, escape_word, unescape_cell, unescape_word

PIECES = [*"=+-@' \t\r\n;,\"\\1é\x1b\x85\u2028", "u0020", "u005c", ".mp4", os.fsdecode(b"\xff")]
names = st.lists(st.sampled_from(PIECES)).map("".join) | st.text()


@pytest.mark.parametrize("name", ["a/b c.mp4", "été, 100%20.mkv", "a\nb.mp4", "a; b-c.mp4", "a\\b.mp4", ""])
def test_ordinary_names_are_written_as_they_are(name):
    assert escape_cell(name) == name


@pytest.mark.parametrize("name", ["=1+1.mp4", "-a.mp4", "@a.mp4", "+a", "\t=a", " =a", "007", "1e5"])
def test_formulas_and_numbers_are_marked_as_text(name):
    assert escape_cell(name).startswith("'")


def test_no_formula_follows_a_semicolon():
    assert ";" not in escape_cell("a;=1+1;-2.mp4")


def test_an_apostrophe_that_a_person_typed_is_kept():
    assert unescape_cell("'Tis.mp4") == "'Tis.mp4"


@given(names)
def test_any_name_survives_a_csv_file_whose_cells_are_stripped(name):
    written = io.StringIO()
    csv.writer(written).writerow([escape_cell(name), "x"])
    text = written.getvalue().encode().decode()
    [[cell, _]] = csv.reader(io.StringIO(text, newline=None))
    assert unescape_cell(cell.strip()) == name
    assert "\x1b" not in text


@given(names.filter(bool))
def test_any_name_is_one_word(name):
    [word] = escape_word(name).encode().decode().split()
    assert unescape_word(word) == name

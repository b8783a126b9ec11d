import shutil

import numpy as np

from cbcd import Index
from cbcd.edits.picture import edit_picture
from cbcd.report.explain import write_explanation
from tests.browser import inspect
from tests.engine.films import FPS, STORY, film, part

MARKUP = '<img src=x onerror="alert(1)">$\\x$ 日本.mp4'


def test_the_page_shows_every_stage_and_names_as_text_even_on_a_phone(films, tmp_path):
    index = Index(tmp_path / "index", jobs=1)
    index.add(shutil.copy(films.archive / "clip.mp4", tmp_path / MARKUP))
    frames, sound = part(STORY, 3, 8, sound=10)
    framed = edit_picture(frames, "borders", rng=np.random.default_rng(0), fps=FPS).frames
    explanation = index.explain(film(tmp_path / f"q{MARKUP}", (framed, sound)), ref=MARKUP)
    write_explanation(tmp_path / "page.html", index, explanation, jobs=1)
    seen = inspect(
        tmp_path / "page.html",
        """{
            title: texts("h1"), stage: texts("[aria-current]"), refs: [...new Set(texts("th.name"))],
            charts: all(".modality img").length, broken: all("img").filter(img => !img.naturalWidth).length,
            windows: all(".windows polygon").length, inliers: all(".inliers .link").length,
            traced: all(".lines.picture, .lines.sound").length, segments: all(".segments tbody tr").length,
            stages: all(".times tr").length,
            spills: page.documentElement.scrollWidth > page.documentElement.clientWidth,
            legible: all(".modality img").every(chart => chart.width > 800),
        }""",
        width=375,
    )
    (chunk,) = explanation.chunks
    assert chunk.windows
    assert seen == {
        "title": [f"What cbcd saw in q{MARKUP}"],
        "stage": ["found"],
        "refs": [MARKUP],
        "charts": 4,
        "broken": 0,
        "windows": len(chunk.windows),
        "inliers": len(chunk.modalities["local"].candidates[0].inliers.points),
        "traced": 2,
        "segments": len(chunk.matches),
        "stages": 7,
        "spills": False,
        "legible": True,
    }


def test_a_blank_query_has_a_page(films, tmp_path):
    index = Index(films.index, jobs=1)
    query = film(tmp_path / "black.mp4", [np.zeros_like(side) for side in part(STORY, 0, 2)])
    write_explanation(tmp_path / "page.html", index, index.explain(query, ref="clip.mp4"), jobs=1)
    assert "clip.mp4: no votes: nothing to search for" in (tmp_path / "page.html").read_text()

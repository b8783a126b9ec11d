import math
from pathlib import Path

import pytest

from cbcd.core.errors import UsageError
from cbcd.core.settings import Settings
from cbcd.core.settings.fields import flatten

CONFIGS = Path(__file__).parents[2] / "configs"


def values(settings):
    return {name: value for name, (value, _) in flatten(settings).items()}


def test_a_config_changes_what_it_names_and_nothing_else():
    changed = Settings().with_config({"global": {"ref_words": 3}, "speeds": [1, 1.5], "nofa": {"bonus": [1]}})
    expected = {"global.ref_words": 3, "speeds": (1.0, 1.5), "nofa.bonus": (1.0,)}
    assert values(changed) == values(Settings()) | expected


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"locale": {}}, "unknown setting locale; the nearest is local"),
        ({"local": {"distanse": 1}}, "unknown setting local.distanse; the nearest is local.distance$"),
        ({"burstiness": "K"}, "the nearest is local.burstiness$"),
        ({"local": 3}, r"local is a section; write \[local\]"),
        ({"profile": "nofaa"}, "can't be 'nofaa'; the nearest of balanced, nofa is nofa"),
        ({"modalities": ["audoi"]}, "can't be 'audoi'.* is audio"),
        ({"modalities": "audio"}, "must be a list"),
        ({"modalities": []}, "at least one item"),
        ({"global": {"ref_fps": 3}}, "global.ref_fps can't be 3"),
        ({"local": {"probes": 1.5}}, "local.probes must be a whole number"),
        ({"local": {"probes": True}}, "local.probes must be a whole number"),
        ({"local": {"probes": 0}}, "local.probes must lie between 1 and 16"),
        ({"verify": {"enabled": "no"}}, "verify.enabled must be true or false"),
        ({"balanced": {"threshold": 1.1}}, "must lie between 0 and 1"),
        ({"balanced": {"threshold": math.nan}}, "must lie between 0 and 1"),
        ({"speeds": [1, 9]}, "speeds must lie between"),
    ],
)
def test_a_wrong_name_or_value_is_named(config, message):
    with pytest.raises(UsageError, match=message):
        Settings().with_config(config)


@pytest.mark.parametrize("content", [None, b"profile = ", b"\xff\xfe"])
def test_a_file_that_is_missing_or_not_toml_is_named(tmp_path, content):
    if content:
        (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(UsageError, match=r"mine\.toml"):
        Settings().with_config(tmp_path / "mine.toml")


def test_a_file_may_begin_with_a_byte_order_mark(tmp_path):
    (tmp_path / "mine.toml").write_text('profile = "nofa"', encoding="utf-8-sig")
    assert Settings().with_config(tmp_path / "mine.toml").active_profile == Settings().nofa


def test_settings_read_back_from_their_config_and_every_default_is_valid():
    paper = Settings().with_config(CONFIGS / "paper.toml")
    assert Settings().with_config(paper.as_config()) == paper
    assert paper.with_config(Settings().as_config()) == Settings()


def test_an_index_keeps_only_the_settings_that_shape_fingerprints():
    paper = Settings().with_config(CONFIGS / "paper.toml")
    kept = Settings().with_config(paper.as_config(stored_only=True))
    assert (kept.global_.ref_words, kept.audio.hash) == (5, "paper")
    assert (kept.global_.query_words, kept.verify) == (Settings().global_.query_words, Settings().verify)


@pytest.mark.parametrize("profile", ["balanced", "nofa"])
def test_a_profiles_file_only_chooses_it(profile):
    assert Settings().with_config(CONFIGS / f"{profile}.toml") == Settings(profile=profile)


def test_paper_toml_has_the_published_values():
    paper = Settings().with_config(CONFIGS / "paper.toml")
    published = {
        "modalities": ("global", "local", "audio"),
        **{f"{name}.{side}_fps": 2 for name in ("global", "local") for side in ("ref", "query")},
        "global.bigrams": True,
        "global.ref_words": 5,
        "global.query_words": 5,
        "global.query_skips": "either",
        "global.weighted": False,
        "local.distance": 0.3,
        "local.hypotheses": 200,
        "local.burstiness": "1",
        "local.weighted": False,
        "audio.hash": "paper",
        "audio.frame_seconds": 0.0256,
        "audio.posting_seconds": 0.01,
        "audio.assignments": 32,
        "fusion.normalise_frames": True,
        "verify.enabled": False,
    }
    assert {name: values(paper)[name] for name in published} == published
    assert (paper.balanced.bonus[:2], paper.nofa.bonus[:2]) == ((3, 5), (5, 10))

import shutil

import numpy as np
import pytest

from cbcd import Index, UsageError
from cbcd.core.model import load_part, save_part
from cbcd.core.settings import Settings
from cbcd.core.settings.fields import flatten


def stored_switch():
    """A stored setting with another valid value than its default, as its dotted name and a configuration."""
    for name, (value, item) in flatten(Settings()).items():
        if item.metadata["stored"] and type(value) is int and not item.metadata["choices"]:
            section, key = name.split(".")
            return name, {section: {key: value + 1 if value < item.metadata["high"] else value - 1}}
    raise AssertionError("no stored setting is a whole number")


def test_an_index_keeps_its_stored_settings_and_modalities(media):
    _, config = stored_switch()
    media.index(config=config, modalities="spb, audio").add([])
    wanted = Settings().with_config({**config, "modalities": ["audio", "spb"]})
    assert Index(media.index().path).settings() == wanted


def test_a_conflicting_stored_setting_is_named(media):
    name, config = stored_switch()
    media.index().add([])
    with pytest.raises(UsageError, match=f"made with {name} = "):
        media.index(config=config).add([])
    with pytest.raises(UsageError, match=f"made with {name} = "):
        media.index().search([], config=config)


def test_a_search_may_use_fewer_modalities_but_an_add_may_not(media):
    media.index(modalities="audio,spb").add([])
    assert media.index().settings().modalities == ("spb",)
    with pytest.raises(UsageError, match="spb alone needs a new index"):
        media.index().add([])
    with pytest.raises(UsageError, match="holds audio, spb fingerprints, and none for local"):
        media.index().search([], modalities=["local"])


def test_a_call_overrides_the_index_and_an_argument_overrides_a_configuration(media):
    index = media.index(config={"profile": "nofa", "nofa": {"threshold": 0.5}})
    index.add([])
    assert index.settings().active_profile.threshold == 0.5
    assert index.settings(config={"profile": "nofa"}, profile="balanced").profile == "balanced"


def test_an_index_carries_just_the_model_parts_it_uses(media):
    media.index().add([])
    shutil.rmtree(media.model)
    index = media.index(model=None)
    index.add(media.write("a.mp4", 1))
    assert sorted(path.name for path in index.model.iterdir()) == ["calibration.npz", "spb.npz"]
    assert load_part(index.model, "spb")["values"].tolist() == [0, 1, 2]


def test_another_model_is_refused(media):
    media.index().add([])
    save_part(media.model, "spb", {"values": np.arange(4)})
    with pytest.raises(UsageError, match="another spb model"):
        media.index().add([])

import re

from pipelines import debug, saved
from tests.engine.recordings import recordings as recordings

TRUTH = """query_id,ref_id,query_start,query_end,ref_start,ref_end,query_seconds
query,second,0,10,5,15,10
never_made,first,0,10,5,15,10
"""


def test_debug_links_each_error_to_its_explanation(recordings, tmp_path, monkeypatch):
    """The truth names the wrong reference, which makes a miss and a false alarm."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(saved, "code_key", lambda *packages: "one version")
    (refs := tmp_path / "refs").mkdir()
    for name in ("first.wav", "second.wav"):
        (refs / name).write_bytes((recordings.references / name).read_bytes())
    (tmp_path / "truth.csv").write_text(TRUTH)
    (tmp_path / "audio.toml").write_text('modalities = ["audio"]')
    folder = tmp_path / "out" / "debug" / "audio"

    def linked():
        options = ["--refs=refs", f"--queries={recordings.query}", "--truth=truth.csv", "--config=audio.toml"]
        debug.main([*options, "--modality=audio", "--jobs=1"])
        return [
            folder / link
            for link in re.findall(r'href="(explained/.*?)"', (folder / "report.html").read_text())
        ]

    miss, false_alarm = linked()
    assert re.search(
        'class="fate">second.wav: (no votes|not shortlisted|under the threshold)', miss.read_text()
    )
    assert 'class="fate">first.wav: found' in false_alarm.read_text()

    written = miss.stat().st_mtime_ns
    (stale := miss.with_name("stale.html")).touch()
    assert (linked(), miss.stat().st_mtime_ns, stale.exists()) == ([miss, false_alarm], written, False)

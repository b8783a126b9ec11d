"""An explanation as text: in brief for the terminal, and whole as JSON."""

from dataclasses import asdict

from cbcd.core.settings import Settings
from cbcd.engine.explain_records import Explanation, SeenChunk
from cbcd.report.formats import as_json, as_table, format_results
from cbcd.report.words import clock, printable


def format_explanation(explanation: Explanation, style: str, settings: Settings) -> str:
    """``style`` is table or json."""
    if style == "json":
        plain = asdict(explanation) | {"stage_seconds": explanation.stage_seconds}
        del plain["result"]["matches"]  # A long file has many; those of the chunks shown are with them.
        return as_json(plain)
    seconds = ", ".join(f"{stage} {spent:.2f} s" for stage, spent in explanation.stage_seconds.items())
    sentences = (fate_sentence(explanation), scope_sentence(explanation))
    parts = [
        "".join(f"{printable(sentence)}\n" for sentence in sentences if sentence),
        format_results([explanation.result], "table", settings, rejected=True) or "No copy.\n",
        *map(_chunk_table, explanation.chunks),
        seconds and f"Time: {seconds}.\n",
    ]
    return "\n".join(filter(None, parts))


def fate_sentence(explanation: Explanation) -> str:
    """Empty if no reference was expected."""
    fate = explanation.fate
    return f"{explanation.ref_id}: {fate.stage}: {fate.reason}." if fate else ""


def scope_sentence(explanation: Explanation) -> str:
    result, shown = explanation.result, len(explanation.chunks)
    sentence = f"{clock(result.searchable_seconds)} of {clock(result.seconds)} was searchable."
    if result.status != "ok":
        sentence += f" The file is {result.status}: {result.message}."
    if shown < explanation.all_chunks:
        sentence += f" Chunks shown: {shown} of {explanation.all_chunks}; --at SECONDS picks another."
    return sentence


def _chunk_table(chunk: SeenChunk) -> str:
    rows = [
        [
            str(group.rank),
            group.ref_id,
            f"{group.offset:.2f}",
            f"{group.speed:.2f}",
            *(f"{group.votes[name]:.2f}" if name in group.votes else "-" for name in chunk.modalities),
            f"{group.fused:.2f}",
            "yes" if group.matched else "no",
        ]
        for group in chunk.groups
    ]
    table = as_table(["rank", "reference", "offset", "speed", *chunk.modalities, "fused", "segment"], rows)
    return f"Candidates in {clock(chunk.start)}-{clock(chunk.stop)}:" + (
        f"\n{table}" if table else " none.\n"
    )

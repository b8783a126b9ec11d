from cbcd.core.results import Match
from cbcd.fusion.matches import with_rivals


def test_rivals_are_the_other_references_that_look_about_as_alike_in_the_same_seconds():
    seen = [("a", 0, 0.9), ("a", 0, 0.89), ("b", 1, 0.85), ("b", 0, 0.8), ("c", 0, 0.6), ("d", 9, 0.9)]
    matches = [Match(ref, start, start + 10, 0, 1, {}, {"similarity": fit}) for ref, start, fit in seen]
    *counted, heard = with_rivals([*matches, Match("e", 0, 10, 0, 1, {}, {"nats": 50})])
    assert [match.evidence["rivals"] for match in counted] == [1, 1, 1, 1, 2, 0]
    assert heard.evidence == {"nats": 50}

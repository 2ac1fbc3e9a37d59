import re

from cauchynet.workflows.fleet.naming import file_stems

AWKWARD = [
    "a1",
    "A1",
    "a/1",
    "a\\1",
    "a_1",
    "../../etc",
    "..",
    "CON",
    "nul",
    "-rf",
    "é",
    "e",
    "温度",
    "湿度",
    "x" * 300,
]


def test_names_are_safe_and_differ_even_without_case():
    ids = [(name,) for name in [*AWKWARD, "x" * 301, "SN-0042"]] + [("a", "1")]
    stems = file_stems(ids, {})
    assert len({stem.lower() for stem in stems.values()}) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z0-9][\w+-]{0,90}", stem, re.A) for stem in stems.values())
    assert not {"con", "nul", "a1"} & {stem.lower() for stem in stems.values()}
    assert stems["SN-0042",] == "SN-0042"


def test_a_later_device_never_takes_an_earlier_name():
    earlier = file_stems([("A1",)], {})
    later = file_stems([("a1",)], earlier)
    assert later["A1",] == "A1"
    assert later["a1",].startswith("a1+")

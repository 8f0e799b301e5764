"""Parties whose libraries would read an id differently never drop it in silence."""

import threading

import phonenumbers
import pyarrow.compute as pc
import pytest

from fedwarren.workers.arrays import texts
from fedwarren.workers.protocols.alignment import align, protocol, unicode
from fedwarren.workers.protocols.comparable import check_id_formats
from tests.support.parties import run_parties
from tests.tables.helpers import refusal, saved


def test_no_table_is_read_with_a_pyarrow_that_leaves_accents_apart(tmp_path, monkeypatch):
    normalize = pc.utf8_normalize
    monkeypatch.setattr(pc, "utf8_normalize", lambda text, _: normalize(text, "NFD"))
    assert refusal(saved, tmp_path, "id\n1\n").reason.code == "faulty-library"


@pytest.mark.parametrize(
    ("function", "character"),
    [("utf8_lower", "\U00010d70"), ("utf8_normalize", "\u1ac1"), ("utf8_normalize", "\U000105d2")],
)
def test_one_character_treated_otherwise_changes_the_digest(monkeypatch, function, character):
    real, digest = getattr(pc, function), unicode.rules_digest.__wrapped__
    before = digest()
    assert digest() == before
    monkeypatch.setattr(pc, function, lambda *a: pc.replace_substring(real(*a), character, "?"))
    assert digest() != before


def test_other_unicode_rules_stop_only_ids_with_a_late_character(monkeypatch):
    def common(*ids):
        return len(run_parties("ab", lambda parties: align(parties, texts(ids), "a"))["a"])

    settled, late = ["7", "Jos\u00e9", "\u738b\U0002a700", "\ud55c"], "\ua7dd"
    assert common(*settled, late) == 5
    monkeypatch.setattr(protocol, "rules_digest", lambda: threading.get_ident().to_bytes(8))
    assert common(*settled) == 4
    error = refusal(common, *settled, late)
    assert error.reason.code == "unicode-differs"
    assert "U+A7DD" in error.detail and "A7DD" not in error.public()


def test_phone_numbers_need_the_same_numbering_plans_and_other_ids_do_not(tmp_path):
    def check(id_format):
        dataset = saved(tmp_path, "id\n1\n", id_format=id_format)

        def play(parties):
            if parties.name == "a":
                return check_id_formats(parties, [dataset])
            parties.share_value("id-formats", [dataset.id_format], list[str])
            parties.channels["a"].send_value("phone-plans", "8.0.0")

        run_parties("ab", play)

    check("text")
    error = refusal(check, "phone:GB")
    assert error.reason.code == "phone-plans-differ"
    assert f"a has {phonenumbers.__version__}, b has 8.0.0" in error.detail

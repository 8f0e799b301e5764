"""What each of three or more parties sees."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.alignment import UNLUCKY_HASH
from fedwarren.workers.mpc import okvs
from fedwarren.workers.protocols.alignment import disclosed, group, intersection
from fedwarren.workers.protocols.alignment.lookup import ABSENT
from tests.alignment.running import assert_aligns, numbered, run


def every_overlap(names, each=5):
    """Sets in which every choice of parties has some ids that it alone holds."""
    groups = [g for size in range(len(names)) for g in itertools.combinations(names, size + 1)]
    return {
        name: [id for g in groups if name in g for id in numbered(0, each, "".join(g))]
        for name in names
    }


@pytest.mark.parametrize(("names", "leader"), [("abc", "a"), ("abc", "c"), ("abcde", "b")])
def test_a_seeker_recognises_only_the_ids_that_all_hold(monkeypatch, names, leader):
    found, find = [], intersection.find

    def record(*arguments):
        places = find(*arguments)
        found.append(np.count_nonzero(places != ABSENT))
        return places

    monkeypatch.setattr(intersection, "find", record)

    assert_aligns(every_overlap(names), leader)

    assert found == [5]


@pytest.mark.parametrize("odd_one", "abcd")
def test_the_test_for_equal_sets_does_not_show_whose_set_differs(sent, odd_one):
    assert_aligns(dict.fromkeys("abcd", numbered(0, 20)) | {odd_one: numbered(1, 21)})

    compared = {(one, other) for one, other, tag, _ in sent if tag.startswith("equal/")}
    assert compared == {("a", "b"), ("b", "a")}
    assert any(tag.startswith("psi/") for *_, tag, _ in sent)


def test_equal_sets_of_three_skip_the_intersection(sent):
    assert_aligns({"a": numbered(0, 20), "b": numbered(0, 20)[::-1], "c": numbered(0, 30)})
    assert not any(tag.startswith("psi/") for *_, tag, _ in sent)


@pytest.mark.parametrize(("leader", "second"), ["ab", "ba", "da"])
def test_the_leader_gets_stores_the_second_keys_and_the_rest_only_the_result(sent, leader, second):
    assert_aligns(every_overlap("abcd"), leader)

    further, heard = set("abcd") - {leader, second}, {}
    for one, other, tag, _ in sent:
        if tag != "align/hello" and further & {one, other}:
            heard.setdefault((one, other), set()).add(tag)
    for name in further:
        assert heard.pop((name, leader)) == {"align/store"}
        assert heard.pop((name, second)) == {"align/key"}
        assert heard.pop((leader, name)) == {"align/digests"}
        assert heard.pop((second, name)) == {"align/confirmed"}
    assert heard == {}
    assert {array.shape for *_, tag, array in sent if tag == "align/digests"} == {(5, 2)}
    assert disclosed("dcba", leader)[0].startswith(f"{leader} and {second} were trusted")


def test_keys_and_stores_are_fresh_and_what_the_leader_decodes_looks_random(monkeypatch, sent):
    decoded, decode = [], okvs.decode

    def record(table, keys):
        decoded.append(decode(table, keys))
        return decoded[-1]

    monkeypatch.setattr(group, "okvs", SimpleNamespace(**vars(okvs) | {"decode": record}))
    for _ in range(2):
        run(every_overlap("abcd", each=40))

    seen = [array for *_, tag, array in sent if tag in ("align/key", "align/store")] + decoded
    words = np.concatenate([array.ravel() for array in seen])
    assert len(seen) == 12 and len(np.unique(words)) == len(words)
    ones = np.unpackbits(words.view(np.uint8)).reshape(-1, 128).mean(axis=0)
    assert abs(ones - 0.5).max() < 0.06


def test_ids_that_fit_no_store_fail_the_attempt_and_are_never_dropped(monkeypatch):
    monkeypatch.setattr(okvs, "table_size", lambda *_: 100)

    with pytest.raises(FedwarrenError) as error:
        run(dict.fromkeys("abc", numbered(0, 200)))

    assert error.value.reason is UNLUCKY_HASH

import numpy as np
import pytest

from fedwarren.workers.mpc import smallest
from fedwarren.workers.mpc.shuffle import shuffle
from fedwarren.workers.protocols.knn import exact
from tests.knn.cases import deal, gaussian, run
from tests.support.messages import values_sent


def sizes(received):
    return {link: [len(message) for message in messages] for link, messages in received.items()}


def shuffle_with_the_same_luck(session, records, fields):
    """Sizes follow from the ranks of the shuffled keys too, which are uniform. This fixes them."""
    records = shuffle(session, records, fields)
    keys = fields.unpack(fields.add(records, session.channel.exchange("test/keys", records)))[0]
    ranks = np.random.default_rng(0).permutation(records.shape[1])
    order = np.lexsort(np.moveaxis(keys, -1, 0))[:, ranks]
    return np.take_along_axis(records, order[..., None], axis=1)


def traces(value, fraction_bits):
    """The ways in which a number might travel bare."""
    fixed = round(value * 2**fraction_bits).to_bytes(16, "little")
    return [np.float64(value).tobytes(), repr(value).encode(), fixed[fraction_bits // 8 - 3 :][:6]]


def planted_run(rows, owners, **fields):
    """Everything each party received, and the secrets of each party."""
    rng = np.random.default_rng(0)
    train, labels = rng.uniform(300, 900, (rows, len(owners))), rng.uniform(1e5, 1e6, rows)
    frames, secrets = deal(train, labels, np.zeros((2, len(owners))), owners), {}
    for column, party in enumerate(owners):
        frame = frames[party]["train"].rename(columns={f"x{column}": f"hidden_{party}"})
        frames[party]["query"].columns = ["id", f"hidden_{party}"]
        frame.loc[rows] = [f"unshared-{party}-id", *frame.iloc[0, 1:]]
        frames[party]["train"] = frame
        values = np.sort(train[:, column])[:20]
        numbers = [*values, *values**2, *(labels[:20] if party == "a" else [])]
        secrets[party] = [trace for number in numbers for trace in traces(float(number), 62)]
        secrets[party] += [f"unshared-{party}-id".encode(), f"hidden_{party}".encode()]
    received = {}
    run(frames, received, task="regress", scale="none", **fields)
    return {
        party: [
            secret
            for secret in own
            if any(secret in b"".join(m) for (to, _), m in received.items() if to != party)
        ]
        for party, own in secrets.items()
    }


@pytest.mark.parametrize(("rows", "owners"), [(20, "ab"), (400, "ab"), (20, "abc"), (900, "abc")])
def test_no_party_receives_anothers_values_distances_labels_ids_or_names(rows, owners):
    assert planted_run(rows, owners) == {party: [] for party in owners}


def test_the_same_search_does_find_distances_that_are_sent():
    found = planted_run(20, "ab", protocol="bin_mean", transform_bins=20)
    assert found["b"] and not found["a"]


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize("owners", ["ab", "abc"])
def test_message_sizes_follow_only_from_what_is_disclosed(monkeypatch, owners, task):
    monkeypatch.setattr(exact, "LANES_FROM", 0)
    monkeypatch.setattr(smallest, "shuffle", shuffle_with_the_same_luck)
    # The two inputs differ in values, ties, labels and numbers of columns.
    rng, rows = np.random.default_rng(1), 3000
    smooth = np.tile(rng.standard_normal((rows + 4, 1)), len(owners))
    tied = np.tile(rng.integers(0, 3, (rows + 4, 1)), 3 * len(owners))
    seen = []
    for matrix, labels in ((smooth, np.arange(rows) % 2), (tied, 10**6 * (np.arange(rows) > 5))):
        frames = deal(
            matrix[:rows], labels, matrix[rows:], owners * (matrix.shape[1] // len(owners))
        )
        received = {}
        _, facts = run(frames, received, task=task)
        seen.append((facts["queries_by_pass"], sizes(received)))
    assert seen[0] == seen[1]


def test_nobody_can_tell_whether_the_label_party_holds_a_listed_id():
    seen = []
    for listed in ("query3", "nobody"):
        frames, received = gaussian(20, 4), {}
        frames["b"]["query"] = frames["b"]["query"][:3]
        run(frames, received, ids=["query0", listed])
        counts = [count for _, count, _ in values_sent(received["b", "a"], "align/hello")]
        seen.append((sizes(received), counts))
    assert seen[0] == seen[1] and seen[0][1] == [20, 2]


def test_only_the_label_party_is_shown_anything_and_a_retry_shares_no_bytes():
    first, second = {}, {}
    for received in (first, second):
        run(gaussian(300, 4, "abc"), received)
    opened = {to for (to, _), messages in first.items() if any(b"knn/open" in m for m in messages)}
    assert opened == {"a"}
    long = [{m for link in each.values() for m in link if len(m) > 100} for each in (first, second)]
    assert long[0] and not long[0] & long[1]

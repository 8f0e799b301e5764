"""Opening the counts to the label party, and what it may give back."""

from collections.abc import Sequence

import numpy as np

from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.noise import two_sided_geometric
from fedwarren.workers.mpc.parameters import NOISE_SCALE
from fedwarren.workers.protocols.binning.bins import FeatureBins, Ints
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT, OUTCOMES
from fedwarren.workers.protocols.vertical_binning.counting import HeldFeature


def send_counts(channel: Channel, columns: Sequence[HeldFeature], is_noisy: bool) -> None:
    """An owner's side of opening the events and non-events in its bins.

    Inputs: each gives its shares of the events. The owner gives each bin's people, and the noise.
    Learns: the label party gets each bin's events and non-events, each with its own noise. The
        owner receives nothing.
    Follows: the geometric mechanism of Ghosh, Roughgarden and Sundararajan (2009), added to one
        party's share.
    """
    events = _joined([column.events for column in columns])
    rows = _joined([column.rows for column in columns if column.rows is not None])
    shares = np.stack([events, rows - events])
    if is_noisy:
        shares += two_sided_geometric(shares.size, NOISE_SCALE).reshape(shares.shape)
    channel.send("vertical/counts", shares.astype(np.uint32))


def receive_counts(channel: Channel, columns: Sequence[HeldFeature]) -> list[Ints]:
    """The label party's side. Inputs, Learns and Follows are those of `send_counts`."""
    own = _joined([column.events for column in columns])
    theirs = channel.receive("vertical/counts", np.uint32, (2, len(own)))
    opened = (theirs + np.stack([own, -own])).astype(np.int32).clip(0)
    pieces = np.split(opened, np.cumsum([len(each.events) for each in columns], dtype=int), axis=1)
    counts = [as_counts(events, non_events) for events, non_events in pieces[:-1]]
    for column, each in zip(columns, counts, strict=True):
        each[~np.isin(column.bins.numbers, bins_in_use(column.bins))] = 0
    return counts


def send_back(channel: Channel, counts: Sequence[Ints], reasons: Sequence[str | None]) -> None:
    """With `share_woe`, give an owner what it needs to make its own columns' tables.

    Inputs: the label party gives the counts that it opened, and why it rejected any feature.
    Learns: the owner gets them. It knows its noise, and so the exact events in nearly every bin.
    Follows: no paper; they are sent as they are.
    """
    channel.send("vertical/woe", _joined([each.ravel() for each in counts]))
    channel.send_value("vertical/reasons", list(reasons))


def take_back(
    channel: Channel, columns: Sequence[HeldFeature]
) -> tuple[list[Ints], list[str | None]]:
    """An owner's side. Inputs, Learns and Follows are those of `send_back`."""
    sizes = [len(column.events) for column in columns]
    counts = channel.receive("vertical/woe", np.int64, (sum(sizes) * OUTCOMES,))
    reasons = channel.receive_value("vertical/reasons", list[str | None])
    return np.split(counts.reshape(-1, OUTCOMES), np.cumsum(sizes, dtype=int))[:-1], reasons


def as_counts(events: Ints, non_events: Ints) -> Ints:
    """A table of counts as binning has them."""
    counts = np.zeros((len(events), OUTCOMES), np.int64)
    counts[:, EVENT], counts[:, NON_EVENT] = events, non_events
    return counts


def bins_in_use(bins: FeatureBins) -> list[int]:
    """Those that some value would fall in. A rule's groups leave other numbers unused."""
    return [*range(bins.numbers.stop), bins.missing, *bins.special.values()]


def _joined(arrays: Sequence[np.ndarray]) -> Ints:
    return np.concatenate([np.empty(0, np.int64), *arrays])

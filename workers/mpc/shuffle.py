"""Shuffling shared records, so that neither party knows their order."""

from collections.abc import Iterator

import numpy as np

from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.gates import exchange_entries
from fedwarren.workers.mpc.network import Layer, Places, network, route
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import SWITCHED_WORDS
from fedwarren.workers.mpc.prg import Bits, Words, random_words


def shuffle(session: Session, records: Words, fields: Fields) -> Words:
    """Put each list of [list, record, word] into a secret, uniformly random order, in four trips.

    Inputs: each party gives its additive shares of records, packed as `fields`.
    Learns: each gets shares of the shuffled records. It chooses one of the two permutations that
        each list goes through, and sees nothing of the other, so to it their product is uniform.
        Beyond the OTs it sees one message for each switch, which is masked by both of an OT's pads,
        of which it has one.
    Follows: the oblivious switching network of Mohassel and Sadeghian, "How to Hide Circuits in
        MPC" (2013), once for each party, on Waksman's network. A switch is a correlated OT on the
        difference of its inputs, as in the conditional swap of Kolesnikov and Schneider (2008).
    """
    # Each party permutes half of the lists first, so that both work at once.
    halves = [half.swapaxes(0, 1).copy() for half in np.array_split(records, 2)]
    own = int(session.channel.is_first)
    for _ in range(2):
        _permute(session, halves[own], halves[1 - own], fields)
        own = 1 - own
    return np.concatenate(halves, axis=1).swapaxes(0, 1)


def secret_orders(lists: int, count: int) -> Places:
    """A uniformly random permutation for each list."""
    while True:
        keys = random_words((lists, count))
        if np.diff(np.sort(keys)).all():
            return np.argsort(keys)


def _permute(session: Session, ours: Words, theirs: Words, fields: Fields) -> None:
    """Permute `ours` while the peer permutes `theirs`, in place. Both are [record, list, word]."""
    count, lists, words = ours.shape
    most_lists = max(lists, theirs.shape[1])
    settings = route(secret_orders(lists, count))
    for layers in _runs(network(count), SWITCHED_WORDS // (most_lists * words)):
        switches = sum(len(lower) for lower, _ in layers)
        is_crossed, settings = settings[:switches], settings[switches:]
        session.reserve(switches * most_lists)
        chosen = session.receive_random(is_crossed, 8 * words).view(np.uint64)
        pads = session.send_random(switches * theirs.shape[1], 8 * words)
        zero, one = (pad.view(np.uint64).reshape(switches, *theirs.shape[1:]) for pad in pads)
        offers = _offer(theirs, layers, zero, one, fields)
        offers = exchange_entries(session.channel, "shuffle/switches", offers, fields, len(chosen))
        shape = (switches, lists, words)
        _switch(ours, layers, is_crossed, chosen.reshape(shape), offers.reshape(shape), fields)


def _offer(shares: Words, layers: list[Layer], zero: Words, one: Words, fields: Fields) -> Words:
    """Move each switch's first pad between our shares, and return what turns its second pad into
    the first plus the difference of our shares. This overwrites `one`."""
    for (lower, upper), part in _parts(layers):
        x, y = shares[lower], fields.add(shares[upper], zero[part])
        shares[lower], shares[upper] = fields.subtract(x, zero[part]), y
        one[part] = fields.subtract(y, fields.add(x, one[part]))
    return one


def _switch(
    shares: Words, layers: list[Layer], is_crossed: Bits, pads: Words, offers: Words, fields: Fields
) -> None:
    """Move the first pad back, and where a switch is crossed, both parties' differences too."""
    for (lower, upper), part in _parts(layers):
        x, y = shares[lower], shares[upper]
        crossing = fields.add(offers[part], fields.subtract(y, x))
        move = fields.add(pads[part], crossing & -is_crossed[part, :, None].astype(np.uint64))
        shares[lower], shares[upper] = fields.add(x, move), fields.subtract(y, move)


def _parts(layers: list[Layer]) -> Iterator[tuple[Layer, slice]]:
    start = 0
    for layer in layers:
        yield layer, slice(start, start := start + len(layer[0]))


def _runs(layers: list[Layer], most_switches: int) -> list[list[Layer]]:
    step = max(1, most_switches // len(layers[0][0]))
    return [layers[start : start + step] for start in range(0, len(layers), step)]

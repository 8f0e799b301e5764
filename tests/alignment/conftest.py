import pytest

from fedwarren.workers.mpc.channel import Channel


@pytest.fixture
def sent(monkeypatch):
    """Every array that is sent, as (sender, recipient, tag, array)."""
    log, send = [], Channel.send

    def record(channel, tag, array):
        log.append((channel.name, channel.peer, tag, array.copy()))
        send(channel, tag, array)

    monkeypatch.setattr(Channel, "send", record)
    return log

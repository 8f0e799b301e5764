import weakref

from fedwarren.workers.mpc.ot import Session
from tests.support.parties import run_pair


def test_closing_a_channel_frees_its_session_at_once():
    def play(channel):
        session = weakref.ref(Session.on(channel))
        was_held = session() is not None
        channel.close()
        return was_held, session()

    assert run_pair(play) == ((True, None),) * 2

import pytest

from core.adapter import pacing


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 1000.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(pacing, "time", clock := Clock())
    return clock


def test_after_a_burst_a_chat_gets_one_call_in_each_interval(clock):
    pacer, waits = pacing.Pacer(), []
    for _ in range(6):
        waits.append(pacer.wait("a", 3))
        clock.now += waits[-1]
        pacer.spend("a", 3)
    assert waits == [0, 0, 0, 3, 3, 3]
    assert pacer.wait("b", 3) == 0
    assert pacer.wait("a", 3, burst=1) == 9


def test_a_shorter_pause_does_not_cut_a_longer_one_short(clock):
    pacer = pacing.Pacer()
    pacer.hold("a", 30)
    clock.now += 10
    pacer.hold("a", 1)
    pacer.hold("b", 1)
    assert (pacer.held("a"), pacer.held("b"), pacer.held("c")) == (20, 1, 0)

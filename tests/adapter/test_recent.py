from core.adapter import recent


def test_the_key_that_was_set_longest_ago_is_forgotten(monkeypatch):
    monkeypatch.setattr(recent, "REMEMBERED", 2)
    nicks = recent.Recent()
    for user, nick in [("ann", "a"), ("bob", "b"), ("ann", "a2"), ("cy", "c")]:
        nicks[user] = nick
    assert nicks == {"ann": "a2", "cy": "c"}

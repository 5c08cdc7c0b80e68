from dataclasses import make_dataclass

from core.base.fastjson import dumps, loads


def test_half_a_surrogate_pair_does_not_change_the_shape_around_it():
    info = make_dataclass("Info", ["name"])
    assert loads(dumps([info("a"), info("\udce5")])) == [{"name": "a"}, {"name": "\ufffd"}]

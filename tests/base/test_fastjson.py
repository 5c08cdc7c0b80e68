from dataclasses import make_dataclass

import pytest

from core.base import fastjson
from core.base.fastjson import EncodedArray, as_text, dumps, loads


@pytest.fixture(autouse=True, params=["as installed", "without orjson"])
def codec(request, monkeypatch):
    if request.param == "without orjson":
        monkeypatch.setattr(fastjson, "HAS_ORJSON", False)


def test_half_a_surrogate_pair_does_not_change_the_shape_around_it():
    info = make_dataclass("Info", ["name"])
    assert loads(dumps([info("a"), info("\udce5")])) == [{"name": "a"}, {"name": "\ufffd"}]


def test_halves_are_replaced_unless_they_are_kept():
    assert loads(rb'"\ud83d"') == "\ufffd"
    assert loads(rb'"\ud83d"', keep_halves=True) == "\ud83d"


def test_what_is_encoded_already_stands_in_its_place():
    assert as_text({"a": EncodedArray(['"鸟"'.encode(), b"1"]), "b": None}) == '{"a":["鸟",1],"b":null}'


def test_what_is_not_json_is_a_value_error():
    with pytest.raises(ValueError, match="Expecting"):
        loads(b"<html>")


def test_a_number_that_json_lacks_is_null():
    assert as_text({"a": float("inf"), "NaN": float("nan")}) == '{"a":null,"NaN":null}'
    assert as_text({1: float("-inf")}) == '{"1":null}'

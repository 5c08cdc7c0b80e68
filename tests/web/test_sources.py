"""The pages' scripts and translations agree with each other, and with the bot."""

import ast
import json
import re
from difflib import get_close_matches
from pkgutil import resolve_name

from core.store import CloseReason
from core.web.routes import ROUTES, STATIC
from tests.files import ROOT

ROUTE = r"(?:GET|POST|PUT|PATCH|DELETE) /[\w/{}-]*"


def scripts():
    return "\n".join(
        path.read_text("utf-8") for path in STATIC.rglob("*.js") if not path.name.startswith("zh")
    )


def test_the_manual_and_the_pages_name_the_routes_that_there_are():
    manual = (ROOT / "docs/http-api.md").read_text("utf-8")
    assert set(re.findall(rf"(?m)^\| `({ROUTE})`", manual)) == set(ROUTES)
    assert set(re.findall(f'"({ROUTE})"', scripts())) <= set(ROUTES)
    assert all(callable(resolve_name(f"core.web.api.{name}")) for name in ROUTES.values())


def keys_in(translations):
    return {quoted or bare for quoted, bare in re.findall(r'(?m)^  (?:"(.+?)"|(\w+)):', translations)}


def test_the_pages_texts_are_those_that_have_their_chinese():
    translations = (STATIC / "zh.js").read_text("utf-8").partition("// Labels")[0]
    assert set(re.findall(r'\bt\(\s*"([^"]+)"', scripts())) == keys_in(translations)


def test_every_setting_of_a_platform_has_a_chinese_label():
    known = keys_in((STATIC / "zh.js").read_text("utf-8").lower())
    tables = json.loads((ROOT / "schemas/config.schema.json").read_bytes())["properties"]["adapters"]
    keys = {key for case in tables["additionalProperties"]["allOf"] for key in case["then"]["properties"]}
    assert {key.replace("_", " ") for key in keys} - known == set()


def test_each_translated_reason_is_still_worded_so():
    ours = (STATIC / "zh-reasons.js").read_text("utf-8").partition("// Not in the source")[0]
    reasons = map(ast.literal_eval, re.findall(r"""(?m)^  ("[^"]+"|'.+?'):""", ours))
    trees = (
        ast.parse(path.read_bytes()) for name in ("adapters", "core") for path in (ROOT / name).rglob("*.py")
    )
    source = "\n".join(str(n.value) for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Constant))
    pieces = {piece.strip(" .:`]") for reason in reasons for piece in reason.split("{}")}
    assert len(pieces) > 100
    texts = set(source.splitlines())
    reworded = {piece: get_close_matches(piece, texts, 1, 0.5) for piece in pieces if piece not in source}
    assert not reworded, f"Give these keys of zh-reasons.js their new wording, or delete them: {reworded}"


def test_every_reason_has_its_words():
    known = re.findall(r'(?m)^ +\[?"(.+?)",', (STATIC / "states.js").read_text("utf-8"))
    assert {*CloseReason, "deferred"} <= set(known)

import json
import tomllib

import pytest
import yaml
from jsonschema import Draft7Validator

from scripts.schemas import FOLDER, generate
from tests.files import ROOT


def accepts(name, data):
    schema = json.loads((FOLDER / f"{name}.schema.json").read_text("utf-8"))
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema).is_valid(data)


async def test_the_published_schemas_are_up_to_date():
    stale = [name for name, text in (await generate()).items() if (FOLDER / name).read_text("utf-8") != text]
    assert not stale, "run: python -m scripts.schemas"


def test_the_shipped_files_fit():
    assert accepts("config", tomllib.loads((ROOT / "config.toml").read_text("utf-8")))
    files = list(ROOT.glob("examples/*/sw-plugin-config.yaml"))
    assert files
    assert all(accepts("sw-plugin-config", yaml.safe_load(file.read_text("utf-8"))) for file in files)


@pytest.mark.parametrize(
    ("toml", "fits"),
    [
        ('models.default = "main:small"', True),
        ('adapters.tg = { type = "telegram", token = "${TOKEN}", allow = [1, "2"] }', True),
        ('adapters.own = { type = "pigeon", loft = 3 }', True),
        ("plugins.a.environment = { THREADS = 2, fast = true }", True),
        ('adapters.tg = { type = "telegram", token = "t", tokn = "t" }', False),
        ("chat.debonce = 1", False),
    ],
)
def test_config_toml_is_described_as_it_is_read(toml, fits):
    assert accepts("config", tomllib.loads(toml)) == fits


def test_summary_workbench_files_are_described():
    assert accepts("sw-config", {"metrics": ["./a", {"source": "./b", "environment": {"model": 1}}]})
    assert not accepts("sw-plugin-config", {"name": "A", "version": 1.0})

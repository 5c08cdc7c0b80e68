"""The form of a plugin that is off, which is read from its files."""

import pytest
from pydantic import ValidationError

from core.formats import Source
from core.formats.scanning import code_of
from core.loader.static_settings import read_model


async def test_each_running_bundled_plugins_settings_are_read_as_its_import_gives_them(bot):
    compared = 0
    for each in bot.app.host.plugins.installed.values():
        if real := getattr(each.plugin, "Settings", None):
            read = read_model(code_of(Source.read(each.candidate.source.folder)))
            assert list(read.model_fields) == list(real.model_fields), each.plugin_id
            read.model_validate(real().model_dump(mode="json"))
            compared += 1
    assert compared > 3


def test_a_secret_is_found_through_another_file_an_alias_and_a_base_and_no_code_runs():
    files = {
        "options.py": b"""
from pydantic import BaseModel, SecretStr as Hidden
raise SystemExit
class Login(BaseModel):
    pin: Hidden
class Options(Login):
    spares: "list[Hidden]" = []
""",
        "main.py": b"class Bank(BasePlugin):\n    Settings = options.Options",
        "broken.py": b"def (",
    }
    fields = read_model(files).model_json_schema()["properties"]
    assert fields["pin"]["format"] == fields["spares"]["items"]["format"] == "password"


def test_the_copy_takes_and_refuses_what_the_real_model_would():
    code = b"""
class Mode(str, Enum):
    FAST = "fast"
class Shop(BasePlugin):
    class Settings(BaseModel):
        ports: tuple[int, ...] = ()
        tries: Annotated[int, Field(default=4, ge=1)]
        note: Annotated[str, "a remark"] = ""
        mode: Mode = Mode.FAST
"""
    model = read_model({"main.py": code})
    assert model.model_validate({"ports": [1, 2, 3], "mode": "fast"}).tries == 4
    for wrong in ({"ports": ["x"]}, {"tries": 0}, {"mode": "slow"}):
        with pytest.raises(ValidationError):
            model.model_validate(wrong)

import json
import os

import pytest
from aiohttp import ClientSession, web
from aiohttp.test_utils import TestServer

from core.base.errors import RoostError
from tests.files import commit, git, write, zipped
from tests.loader.dice import DICE
from tests.processes import run_roost

ASTRBOT = {
    "$meta": {"schema_version": 1, "repository": "https://example.org/index"},
    "astrbot-plugin-tides": {
        "display_name": "潮汐",
        "desc": "查询潮汐\nand \x1b[2Jweather",
        "author": None,
        "repo": "https://github.com/marsh/astrbot_plugin_tides/tree/next",
        "tags": "sea",
        "stars": 90,
    },
    "marsh/weather": {"name": "weather", "author": "marsh", "repo": "https://example.org/a/#", "stars": 2},
    "local": {"repo": "file:///srv/weather"},
    "plain": {"repo": "http://example.org/weather"},
    "disguised": {"repo": "https://github.com@example.org/weather"},
    "odd": None,
}
KIRAAI = {
    "categories": {},
    "plugins": {
        "7": {
            "id": 7,
            "plugin_id": "weather",
            "author": "reed",
            "description": "Forecasts.",
            "repo": "https://example.org/b",
            "github_data": {"stars": 5},
        }
    },
}


class Site:
    def __init__(self):
        self.files, self.asked = {}, []

    async def serve(self, request):
        self.asked.append(request.path_qs)
        body = self.files.get(request.path)
        if body is None:
            raise web.HTTPServiceUnavailable
        return web.Response(body=body if isinstance(body, bytes) else json.dumps(body).encode("utf-8-sig"))


@pytest.fixture
async def site(bot):
    """It stands in for the public indexes too, so that nothing is asked of them."""
    site, app = Site(), web.Application()
    app.router.add_get("/{name}", site.serve)
    async with TestServer(app) as server:
        own = [{"name": "dice", "repo": str(server.make_url("/dice.zip"))}]
        site.files = {"/astrbot": ASTRBOT, "/kiraai": KIRAAI, "/own": own, "/dice.zip": zipped(DICE)}
        lines = [f'{name} = "{server.make_url(f"/{name}")}"' for name in ("astrbot", "kiraai", "own")]
        site.config = "\n".join(["[indexes]", *lines])
        await bot.configure(site.config)
        yield site


@pytest.fixture
def installer(bot, site):
    return bot.app.host.plugins.installer


async def test_every_form_of_index_is_searched_and_fetched_once(installer, site):
    assert site.asked == []
    found = await installer.search("Ｗeather")
    assert [(each.index, each.name, each.stars, each.source) for each in found.listings] == [
        ("kiraai", "weather", 5, "https://example.org/b"),
        ("astrbot", "weather", 2, "https://example.org/a"),
        ("astrbot", "astrbot-plugin-tides", 90, "https://github.com/marsh/astrbot_plugin_tides@next"),
    ]
    (tides,) = (await installer.search("潮汐 sea")).listings
    assert (tides.description, tides.author) == ("查询潮汐 and [2Jweather", "")
    assert (len((await installer.search("")).listings), found.problems) == (4, [])
    assert sorted(site.asked) == ["/astrbot", "/kiraai", "/own"]


@pytest.mark.parametrize("answer", [None, b"<html>", b"\xff\xfd\xfc", {"error": "busy"}, 3])
async def test_the_last_copy_serves_while_an_index_is_down(bot, installer, site, answer):
    await installer.search("")
    site.files["/astrbot"] = answer
    for path in bot.home.glob("data/cache/.indexes/*"):
        os.utime(path, (1e9, 1e9))
    for _ in range(2):
        found = await installer.search("tides")
        assert [each.title for each in found.listings] == ["潮汐"]
        assert "astrbot cannot be fetched, so its copy of 2001-09" in found.problems[0]


async def test_a_name_is_never_guessed(bot, installer, site):
    own = site.files.pop("/own")
    with pytest.raises(RoostError, match="index own cannot be fetched"):
        await installer.look_up("reed/weather")
    site.files["/own"] = own
    with pytest.raises(RoostError, match=r"Several plugins.*example.org/a.*example.org/b"):
        await installer.look_up("weather")
    with pytest.raises(RoostError, match='Did you mean "astrbot-plugin-tides"'):
        await installer.look_up("astrbot-plugin-tide")
    assert (await installer.look_up("reed/weather")).listings[0].index == "kiraai"
    assert (await installer.look_up("Astrbot_Plugin_Tides")).listings[0].title == "潮汐"


async def test_an_index_is_switched_off(bot, installer, site):
    await bot.configure('[indexes]\nastrbot = ""\nkiraai = ""')
    assert [each.name for each in (await installer.search("")).listings] == ["dice"]
    await installer.search("", refresh=True)
    assert site.asked == ["/own", "/own"]


@pytest.mark.slow
async def test_from_a_search_to_a_rollback_on_the_dashboard(bot, site, unused_tcp_port):
    await bot.configure(
        f'[web]\nenabled = true\nlisten = "127.0.0.1:{unused_tcp_port}"\ntoken = "{"t" * 32}"'
    )
    async with ClientSession(bot.app.web.url, headers={"Authorization": f"Bearer {'t' * 32}"}) as http:

        async def api(route, body=None):
            async with http.request(*route.split(), json=body, raise_for_status=True) as response:
                return await response.json()

        found = await api("POST /api/plugin-search", {"query": "dice"})
        assert (found["total"], "strangers" in found["warning"]) == (1, True)
        await api("POST /api/plugins", {"source": found["listings"][0]["source"]})
        assert not (await api("GET /api/plugins/dice"))["can_roll_back"]
        site.files["/dice.zip"] = zipped(DICE | {"number.py": "N = 2"})
        await api("POST /api/plugins/dice/update")
        assert (await api("GET /api/plugins/dice"))["can_roll_back"]
        assert await api("POST /api/plugins/dice/rollback") == {"ids": ["dice"], "warnings": []}
    assert await bot.private().ask("/roll") == "1"


@pytest.mark.slow
async def test_the_command_line_asks_before_it_installs_by_name(site, tmp_path):
    async def roost(*arguments, answer=""):
        ran = await run_roost(home, "plugin", *arguments, input=answer)
        return ran.out + ran.err

    home = write(tmp_path / "other", {"config.toml": site.config})
    assert "strangers' code" in await roost("install", "dice")
    assert "/dice.zip" not in site.asked
    assert "dice loads, with /roll" in await roost("install", "dice", answer="y\n")
    assert "dice (0 stars, in own, installed)" in await roost("search", "dice")
    site.files["/dice.zip"] = zipped(DICE | {"main.py": DICE["main.py"].replace("roll", "throw")})
    assert "/throw" in await roost("update")
    assert await roost("rollback", "dice") == "Rolled back dice.\ndice loads, with /roll.\n"


@pytest.mark.slow
async def test_a_name_with_a_ref_pins_and_an_update_moves_the_pin(site, tmp_path, monkeypatch):
    repository, url = tmp_path / "dice", "https://dice.invalid/dice.git"
    for tag, name in (("v1", "roll"), ("v2", "throw"), ("v3", "cast")):
        commit(repository, DICE | {"main.py": DICE["main.py"].replace("roll", name)})
        git(repository, "tag", tag)
    (tmp_path / ".gitconfig").write_text(f'[url "{repository.as_uri()}"]\ninsteadOf = {url}')
    monkeypatch.setenv("HOME", str(tmp_path))
    site.files["/own"] = [{"name": "dice", "repo": url}]
    home = write(tmp_path / "other", {"config.toml": site.config})
    assert "with /roll" in (await run_roost(home, "plugin", "install", "dice@v1", "--yes")).out
    moved = (await run_roost(home, "plugin", "update", "dice", "dice@v2", "--yes")).out
    assert "pinned to v2" in moved
    assert "with /throw" in moved

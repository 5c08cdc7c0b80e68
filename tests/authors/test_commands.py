import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["../up", "two words", "memory", "taken"])
def test_new_refuses_a_name_that_would_not_work_or_would_replace_something(run, tmp_path, name):
    (tmp_path / "taken").mkdir()
    assert name in run("roost", "plugin", "new", name, status=1)
    assert [path.name for path in tmp_path.rglob("*")] == ["taken"]


def test_a_plugin_in_a_folder_called_test_is_found_by_its_tests(run):
    run("roost", "plugin", "new", "test")
    assert " passed" in run("roost", "plugin", "test", "test")


def test_dev_reloads_on_save_and_survives_a_broken_edit(run, start, tmp_path):
    run("roost", "plugin", "new", "my-plugin")
    main, dev = tmp_path / "my-plugin" / "main.py", start("roost", "plugin", "dev", "my-plugin")

    def expect(text, after=None):
        if after:
            print(after, file=dev.stdin, flush=True)
        assert any(text in line for line in dev.stdout), f"it ended before it printed {text}"

    expect("Hello, world!", after="/my-plugin")
    main.write_text(main.read_text().replace('"Hello"', '"Ahoy"'))
    expect("plugin my-plugin reloaded")
    expect("hook llm_request: advise(", after="hi")
    main.write_text("import core.plugin\n1 / 0\n")
    expect("main.py, line 2")
    expect("Ahoy, world!", after="/my-plugin")
    dev.stdin.close()
    assert dev.wait() == 0


async def test_dev_has_the_homes_model_and_settings_and_nothing_else_of_it(run, tmp_path):
    offered = []

    async def complete(request):
        offered.extend(tool["function"]["name"] for tool in (await request.json())["tools"])
        message = {"role": "assistant", "content": "From the model."}
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    async with Server(app) as server:
        (tmp_path / "config.toml").write_text(f"""
            models.default = "main:m"
            providers.main = {{ base_url = "{server.make_url("/v1")}", stream = false }}
            plugins.mine.settings.greeting = "Ahoy"
        """)
        for name in ("mine", "other"):
            run("roost", "plugin", "new", name)
        output = await asyncio.to_thread(run, "roost", "plugin", "dev", "mine", input="/mine\nhi\n")
    assert "Ahoy, world!\n" in output
    assert "From the model.\n" in output
    assert offered == ["mine_count"]
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["plugins"]
    assert "You said: hi\n" in run("roost", "plugin", "dev", "mine", "--no-model", input="hi\n")

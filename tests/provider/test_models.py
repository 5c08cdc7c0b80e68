import asyncio

import pytest

from core.base.logs import current_chat
from core.config import Config, ConfigError, validate
from core.llm import ProviderAPIError
from core.provider.api import ModelAPI
from core.provider.models import Models
from tests.provider.stand_in import KEY, Stream, delta, refusal


def config(default=(), **providers):
    return validate(Config, {"models": {"default": list(default)}, "providers": providers})


@pytest.mark.parametrize(
    ("kind", "typed", "path"),
    [
        ("openai", "", "/v1/chat/completions"),
        ("openai", "/v1/", "/v1/chat/completions"),
        ("openai", "/v1/chat/completions/", "/v1/chat/completions"),
        ("openai", "/chat/completions", "/chat/completions"),
        ("openai", "/v1beta/openai/", "/v1beta/openai/chat/completions"),
        ("ollama", "", "/v1/chat/completions"),
        ("anthropic", "", "/v1/messages"),
        ("anthropic", "/v1/", "/v1/messages"),
        ("anthropic", "/proxy/v1/messages", "/proxy/v1/messages"),
        ("gemini", "/", "/v1beta/models/m:streamGenerateContent?alt=sse"),
        ("gemini", "/v1/models/x:generateContent", "/v1/models/m:streamGenerateContent?alt=sse"),
        ("gemini", "/v1beta/openai/", "/v1beta/openai/chat/completions"),
        ("azure", "/", "/openai/v1/responses"),
        ("azure", "/openai?api-version=2024-10-21", "/openai/v1/responses"),
        ("azure", "/openai/v1/responses", "/openai/v1/responses"),
        (
            "azure",
            "/openai/responses?api-version=2025-04-01-preview",
            "/openai/responses?api-version=2025-04-01-preview",
        ),
        (
            "azure",
            "/openai/deployments/d/chat/completions?api-version=1",
            "/openai/deployments/d/chat/completions?api-version=1",
        ),
    ],
)
async def test_the_right_path_is_called(server, new_client, kind, typed, path):
    assert await new_client(type=kind, base_url=server.url + typed).ask("hi") == "fine"
    assert server.seen[0].path == path


@pytest.mark.parametrize(
    ("kind", "header"), [("anthropic", "x-api-key"), ("gemini", "x-goog-api-key"), ("azure", "api-key")]
)
async def test_the_key_goes_where_the_vendor_wants_it(server, new_client, kind, header):
    await new_client(type=kind, api_key=f" {KEY}\n").ask("hi")
    assert [name for name, value in server.seen[0].headers.items() if KEY in value] == [header]


@pytest.mark.parametrize(
    ("kind", "url"),
    [
        ("deepseek", "https://api.deepseek.com/v1"),
        ("groq", "https://api.groq.com/openai/v1"),
        ("openrouter", "https://openrouter.ai/api/v1"),
    ],
)
def test_a_preset_needs_no_address(new_client, kind, url):
    assert new_client(type=kind, base_url="").model.provider_config == {"type": kind, "base_url": url}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"type": "antropic"}, 'providers.main.type: there is no type "antropic". Did you mean "anthropic"?'),
        ({"base_url": "localhost:8080/v1"}, "providers.main.base_url: expected an address"),
        ({"type": "azure"}, "providers.main.base_url: expected an address"),
        ({"proxy": "socks5://127.0.0.1:1"}, "providers.main.proxy: it names a socks5:// proxy"),
        ({"api_key": "sk-\u200bpasted"}, "providers.main.api_key: expected one line"),
    ],
)
async def test_a_mistake_is_named_and_changes_nothing(new_models, settings, words):
    models = new_models({"default": "main:m"}, main={})
    with pytest.raises(ConfigError) as caught:
        await models.reconfigure(config(main=settings))
    assert words in str(caught.value)
    assert await models.role().ask("hi") == "fine"


async def test_the_environments_proxy_is_not_used_for_loopback(server, new_server, new_client, monkeypatch):
    proxy = await new_server()
    monkeypatch.setenv("http_proxy", proxy.url)
    await new_client().ask("hi")
    assert (len(server.seen), len(proxy.seen)) == (1, 0)
    await new_client(proxy=proxy.url).ask("hi")
    assert (len(server.seen), len(proxy.seen)) == (1, 1)


def test_an_unusable_proxy_in_the_environment_is_named_unless_it_is_bypassed(new_client, monkeypatch):
    monkeypatch.setenv("https_proxy", "socks5://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "direct.invalid")
    assert new_client(base_url="https://direct.invalid") is not None
    with pytest.raises(ConfigError, match=r"providers\.main\.proxy: HTTPS_PROXY names a socks5"):
        new_client(base_url="https://other.invalid")


async def test_a_call_in_flight_finishes_and_held_clients_follow_a_change(server, new_server, new_models):
    models, moved = new_models({"default": "main:a"}, main={}), await new_server()
    role, named = models.role(), models.client("main:a")
    arrived, release = asyncio.Event(), asyncio.Event()

    async def hold():
        arrived.set()
        await release.wait()

    server.script(Stream([hold, delta("stop", content="old")]))
    call = asyncio.create_task(role.ask("hi"))
    await arrived.wait()
    assert models.health()[0].in_flight == 1
    await models.reconfigure(config(["main:b"], main={"base_url": moved.url, "context_size": 999}))
    assert [await role.ask("hi"), await named.ask("hi")] == ["fine", "fine"]
    assert [seen.body["model"] for seen in moved.seen] == ["b", "a"]
    assert (role.model.ref, named.model.context_size) == ("main:b", 999)
    release.set()
    assert await call == "old"

    await models.reconfigure(config())
    assert (models.role(), models.client("main:a")) == (None, None)
    with pytest.raises(ProviderAPIError, match=r"no \[providers\.main\]"):
        await named.ask("hi")


async def test_models_in_use_are_started_and_only_a_changed_provider_is_replaced(tmp_path):
    steps = []

    class Noted(ModelAPI):
        async def chat(self, call):
            raise NotImplementedError

        def start(self, models):
            steps.extend(f"start {self.ref(model)}" for model in models)

        async def close(self):
            steps.append(f"close {self.name}{self.settings.retries}")

    same = {"type": "noted", "retries": 1}
    models = Models(config(["a:x"], a=same, b=same), tmp_path, {"noted": Noted})
    models.start()
    await models.reconfigure(config(["b:y"], a=same, b=same | {"retries": 2}))
    await models.close()
    assert steps == ["start a:x", "start b:y", "close b1", "close a1", "close b2"]


async def test_observers_hear_of_every_attempt_in_the_callers_context(server, new_models):
    models, heard = new_models(main={}), []
    models.observers += [lambda _: 1 / 0, lambda record: heard.append((current_chat.get(), record))]
    usage = {"usage": {"prompt_tokens": 5, "completion_tokens": 2}}
    server.script(refusal(500), Stream([delta("stop", content="fine"), usage]))
    current_chat.set("qq:dm:1")
    await models.client("main:m").ask("hi")
    assert [
        (chat, r.model, r.error and r.error.status, r.input_tokens, r.output_tokens) for chat, r in heard
    ] == [
        ("qq:dm:1", "main:m", 500, None, None),
        ("qq:dm:1", "main:m", None, 5, 2),
    ]


async def test_a_check_makes_one_call_and_shows_in_the_health(server, new_models):
    models = new_models({"fast": "main:m", "embedding": "vectors:e"}, main={}, vectors={}, spare={})
    server.script(refusal(503, "busy"), {"data": [{"embedding": [1.0]}]})
    with pytest.raises(ProviderAPIError, match="busy"):
        await models.check("main")
    assert (await models.check("vectors")).text.startswith("vectors:e answered")
    assert (await models.check("spare")).text.startswith("Not tried")
    assert [(h.state, h.error) for h in models.health()] == [
        ("failing", "main:m: HTTP 503: busy."),
        ("ok", None),
        ("unused", None),
    ]
    assert (await models.check("main")).text.startswith("main:m answered")
    assert models.health()[0].state == "ok"

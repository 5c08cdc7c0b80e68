import asyncio

import pytest
from openai.types import Model

from core.config import ProviderSettings
from core.llm import ProviderAPIError
from core.provider.catalog import build_api
from core.provider.listing import chat_models
from core.provider.provider import Provider
from tests.provider.stand_in import KEY, hello, refusal


def rows(*models):
    return {"object": "list", "data": [{"id": m} if isinstance(m, str) else m for m in models]}


def openai(name, created, **fields):
    return Model(id=name, created=created, object="model", owned_by="system", **fields).model_dump()


def claude(name, day, **fields):
    from anthropic.types import ModelInfo  # It takes seconds to import, so only a test may call this.

    fields = {"lifecycle": "active", "max_input_tokens": 200_000} | fields
    info = ModelInfo(id=name, created_at=f"{day}T00:00:00Z", display_name=name, type="model", **fields)
    return info.model_dump(mode="json")


def gemini(name, method="generateContent"):
    return {"name": f"models/{name}", "inputTokenLimit": 1_048_576, "supportedGenerationMethods": [method]}


def routed(name, created, parameters=("tools",), outputs=("text",)):
    about = {"architecture": {"output_modalities": outputs}, "supported_parameters": parameters}
    return {"id": name, "created": created, "context_length": 131_072, **about}


async def looked_up():
    """Wait for the lookups that run in the background."""
    lookups = [task for task in asyncio.all_tasks() if "ContextSizes" in task.get_coro().__qualname__]
    await asyncio.gather(*lookups)


@pytest.mark.parametrize(
    ("kind", "listed", "offered"),
    [
        (
            "openai",
            rows(
                openai("gpt-5-mini", 1, shutdown_date="2026-12-11"),
                openai("gpt-5.4-mini", 2),
                openai("gpt-6-luna", 3),
                openai("gpt-6.3-astra", 4),
                *(openai(name, 9) for name in ("text-embedding-3-small", "gpt-image-2", "gpt-4o-mini-tts")),
            ),
            ["gpt-6-luna", "gpt-5.4-mini", "gpt-6.3-astra", "gpt-5-mini"],
        ),
        pytest.param(
            "anthropic",
            lambda: rows(
                claude("claude-opus-5-6", "2026-12-01"),
                claude("claude-haiku-5-5", "2026-10-01"),
                claude("claude-haiku-4-5", "2025-10-01", deprecated_at="2026-10-01T00:00:00Z"),
            ),
            ["claude-haiku-5-5", "claude-opus-5-6", "claude-haiku-4-5"],
            marks=pytest.mark.slow,
        ),
        (
            "gemini",
            {
                "models": [
                    *map(gemini, ("gemini-2.5-flash", "gemini-3.5-pro", "gemini-4-flash-preview")),
                    *map(gemini, ("gemini-3.5-flash", "gemini-3.5-flash-image")),
                    gemini("aqa", "generateAnswer"),
                ]
            },
            ["gemini-3.5-flash", "gemini-2.5-flash", "gemini-3.5-pro", "gemini-4-flash-preview"],
        ),
        (
            "openrouter",
            rows(routed("a/flash", 3, ()), routed("b/painter", 2, outputs=["image"]), routed("c/large", 1)),
            ["c/large", "a/flash"],
        ),
        ("openai", rows("/srv/live/m.gguf", "/srv/embed.gguf"), ["/srv/live/m.gguf"]),
        ("azure", rows("not-a-deployment"), []),
        ("ollama", {"object": "list", "data": None}, []),
        ("openai", rows("fine", "\x1b[2Jhidden", "x" * 1000, ""), ["fine"]),
    ],
)
async def test_the_chat_models_are_offered_with_a_sensible_one_first(server, tmp_path, kind, listed, offered):
    listed = listed() if callable(listed) else listed
    server.lists = dict.fromkeys(("/v1/models", "/v1beta/models", "/openai/v1/models"), listed)
    settings = ProviderSettings(type=kind, base_url=server.url, api_key=KEY)
    provider = Provider(settings, build_api("main", settings, tmp_path, {}))
    assert chat_models(await provider.list_models()) == offered
    assert all(KEY in str(seen.headers) for seen in server.lists_seen)
    await provider.api.close()


@pytest.mark.parametrize(
    ("settings", "lists", "size"),
    [
        ({"type": "openrouter"}, {"/v1/models": rows(routed("m", 1))}, 131_072),
        ({"type": "gemini"}, {"/v1beta/models": {"models": [gemini("m")]}}, 1_048_576),
        pytest.param(
            {"type": "anthropic"},
            lambda: {"/v1/models": rows(claude("m", "2026-01-01"))},
            200_000,
            marks=pytest.mark.slow,
        ),
        ({}, {"/v1/models": rows({"id": "m", "max_model_len": 8192})}, 8192),
        ({}, {"/v1/models": rows({"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 2048}})}, 2048),
        (
            {},
            {
                "/v1/models": rows({"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 99_999}}),
                "/props": {"default_generation_settings": {"n_ctx": 1024}},
            },
            1024,
        ),
        (
            {},
            {
                "/v1/models": rows("m:latest"),
                "/api/ps": {"models": []},
                "/api/show": {"parameters": 'stop "x"\nnum_ctx                        16384'},
            },
            16_384,
        ),
        ({"context_size": 32_000}, {"/v1/models": rows(routed("m", 1))}, 32_000),
        ({"models": {"m": {"context_size": 999}}}, {"/v1/models": rows(routed("m", 1))}, 999),
        ({"models": {"m": {"temperature": 1}}}, {"/v1/models": rows(routed("m", 1))}, 131_072),
        ({}, {"/v1/models": rows({"id": "m", "context_length": "many"})}, 32_000),
        ({}, {"/v1/models": {"data": "nonsense"}}, 32_000),
        ({}, {}, 32_000),
    ],
)
async def test_the_listed_context_size_is_used_unless_one_is_set(server, new_models, settings, lists, size):
    server.lists = lists() if callable(lists) else lists
    models = new_models({"default": "main:m"}, main=settings)
    models.start()
    await looked_up()
    assert models.role().model.context_size == size
    assert models.health()[0].state == "unused"


async def test_ollamas_context_is_taken_to_be_small_until_it_has_loaded_the_model(server, new_models):
    server.lists = {"/v1/models": rows("m:latest"), "/api/ps": {"models": []}, "/api/show": {"details": {}}}
    models = new_models({"default": "main:m"}, main={"type": "ollama"})
    models.start()
    await looked_up()
    assert models.role().model.context_size == 4096
    server.lists["/api/ps"] = {"models": [{"name": "m:latest", "context_length": 32_768}]}
    await models.role().chat(hello())
    await looked_up()
    assert models.role().model.context_size == 32_768
    server.lists_seen.clear()
    await models.role().chat(hello())
    await looked_up()
    assert server.lists_seen == []


async def test_a_model_that_a_chat_switches_to_gets_its_size_too(server, new_models):
    server.lists = {"/v1/models": rows(routed("other", 1))}
    models = new_models(main={})
    models.start()
    await models.client("main:other").chat(hello())
    await looked_up()
    assert models.client("main:other").model.context_size == 131_072


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (404, "The model `old` does not exist or you do not have access to it."),
        (404, "model: old"),
        (400, "Model Not Exist"),
        (400, "old is not a valid model ID"),
        (400, "The model `old` has been decommissioned and is no longer supported."),
    ],
)
async def test_when_a_model_is_gone_the_error_names_those_that_exist(server, new_client, status, message):
    server.lists = {"/v1/models": rows("big", "old", "new-flash", "text-embedding-9")}
    client = new_client("old")
    for _ in range(2):
        server.script(refusal(status, message))
        with pytest.raises(ProviderAPIError, match=r"The provider offers: new-flash, big\.$") as caught:
            await client.chat(hello())
    assert (caught.value.kind, len(server.lists_seen)) == ("refused", 1)


async def test_another_refusal_asks_for_no_list(server, client):
    server.script(refusal(400, "This model does not like your question."))
    with pytest.raises(ProviderAPIError, match=r"question\.$"):
        await client.chat(hello())
    assert server.lists_seen == []

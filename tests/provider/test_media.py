import base64

import pytest
from aiohttp import web

from core.chat import Record
from core.llm import LLMRequest, ModelType, ProviderAPIError
from tests.files import PNG
from tests.provider.stand_in import CUT, refusal, tool_call, user

ENCODED = base64.b64encode(PNG).decode()
PART = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}}


@pytest.fixture
def pictures(tmp_path):
    """A picture in an earlier turn, in the new message, and in the first of two tool results."""
    (path := tmp_path / "misnamed.jpg").write_bytes(PNG)
    return LLMRequest(
        [
            user([{"type": "text", "text": "old"}, PART]),
            user("new", images=[str(path)]),
            {"role": "assistant", "tool_calls": [tool_call("1"), tool_call("2")]},
            {"role": "tool", "tool_call_id": "1", "content": "drawn", "images": [str(path)]},
            {"role": "tool", "tool_call_id": "2", "content": "found"},
        ]
    )


def contents(body):
    return [message["content"] for message in body["messages"]]


UNSEEN = ["old\n[image not shown]", "new\n[image not shown]", None, "drawn\n[image not shown]", "found"]


async def test_pictures_are_inlined_in_user_messages(server, client, pictures):
    await client.chat(pictures)
    assert contents(server.body) == [
        [{"type": "text", "text": "old"}, PART],
        [{"type": "text", "text": "new"}, PART],
        None,
        "drawn",
        "found",
        [{"type": "text", "text": "[images from the tool results]"}, PART],
    ]


async def test_a_text_model_gets_placeholders(server, new_client, pictures):
    await new_client(modalities=["text"]).chat(pictures)
    assert contents(server.body) == UNSEEN


async def test_a_file_that_is_gone_or_no_picture_gets_a_placeholder(server, client, tmp_path):
    (notes := tmp_path / "notes.png").write_text("private")
    await client.chat(LLMRequest([user("see", images=[str(notes), str(tmp_path / "gone.png")])]))
    assert contents(server.body) == ["see\n[image not shown]\n[image not shown]"]


@pytest.mark.parametrize(
    ("status", "complaint"),
    [
        (400, "unknown variant `image_url`, expected `text`"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (404, "No endpoints found that support image input"),
    ],
)
async def test_a_model_that_rejects_pictures_still_answers(server, client, pictures, status, complaint):
    server.script(refusal(status, complaint))
    for _ in range(2):
        assert (await client.chat(pictures)).text_response == "fine"
    assert [contents(seen.body) == UNSEEN for seen in server.seen] == [False, True, True]
    assert client.model.modalities == ("text",)


@pytest.fixture
def models(new_models):
    roles = {role: f"main:{role}" for role in ("embedding", "transcription", "speech", "image")}
    tables = {"speech": {"extra_body": {"voice": "nova"}}, "chat": {}}
    return new_models(roles, main={"models": tables}, claude={"type": "anthropic"})


async def test_embeddings_come_in_the_order_of_the_texts(server, models):
    for numbers in (range(64), range(64, 70)):
        server.script({"data": [{"index": i, "embedding": [n]} for i, n in enumerate(numbers)][::-1]})
    assert await models.embedding().embed([str(n) for n in range(70)]) == [[n] for n in range(70)]
    assert (server.seen[1].path, server.body["input"][0]) == ("/v1/embeddings", "64")
    assert models.embedding().model.model_type is ModelType.EMBEDDING


@pytest.mark.parametrize("vector", [None, "AAAA", [[0.5]]])
async def test_what_is_no_vector_is_the_providers_failure(server, new_models, vector):
    server.script({"data": [{"embedding": vector}]})
    with pytest.raises(ProviderAPIError, match="Cannot read the answer"):
        await new_models(main={"retries": 0}).embedding("main:m").embed(["a"])


async def test_speech_to_text(server, models):
    server.script(CUT, refusal(500), {"text": " Hello. "})
    assert await models.transcription().speech_to_text(Record(b"OggS voice"), language="en") == "Hello."
    assert server.seen[1].path == "/v1/audio/transcriptions"
    assert server.body == {"model": "transcription", "language": "en", "file": ("audio.ogg", b"OggS voice")}


async def test_text_to_speech(server, models):
    server.script(web.Response(body=b"ID3 sound", content_type="application/octet-stream"))
    record = await models.speech().text_to_speech("Hello")
    assert (record.mime, record.transcript, await record.to_bytes()) == ("audio/mpeg", "Hello", b"ID3 sound")
    assert server.body == {"model": "speech", "input": "Hello", "voice": "nova"}


async def test_image_generation(server, models):
    server.script({"data": [{"b64_json": ENCODED}]}, {"data": [{"url": "https://cdn.example/a.png"}]})
    image = await models.image().text_to_image("a hen", size="256x256")
    assert (image.mime, await image.to_bytes()) == ("image/png", PNG)
    assert server.body == {"model": "image", "prompt": "a hen", "size": "256x256"}
    assert (await models.image().text_to_image("a hen")).file == "https://cdn.example/a.png"


async def test_a_picture_is_fetched_from_the_server_that_drew_it_and_from_no_other(server, models):
    server.script({"data": [{"url": f"{server.url}/out/a.png"}]}, web.Response(body=PNG))
    assert await (await models.image().text_to_image("a hen")).to_bytes() == PNG
    server.script({"data": [{"url": (other := f"{server.url}@cdn.example/a.png")}]})
    assert (await models.image().text_to_image("a hen")).file == other


async def test_a_server_cannot_name_a_local_file_as_its_picture(server, new_models, tmp_path):
    (path := tmp_path / "private.png").write_bytes(PNG)
    server.script({"data": [{"url": str(path)}]})
    with pytest.raises(ProviderAPIError, match="no web address"):
        await new_models(main={"retries": 0}).image("main:m").text_to_image("a hen")


async def test_what_is_not_there_says_so(models, new_models):
    assert models.refs() == ["main:chat"]
    assert (new_models(main={}).embedding(), models.embedding("nobody:m")) == (None, None)
    with pytest.raises(ProviderAPIError, match='"anthropic" has no embeddings'):
        await models.embedding("claude:m").embed(["a"])


async def test_a_clip_from_openrouter(server, new_models, monkeypatch):
    monkeypatch.setattr("core.provider.openai.media.VIDEO_POLL_SECONDS", 0)
    client = new_models(main={"type": "openrouter"}).video("main:m")
    server.script(web.json_response({"id": "j", "status": "pending"}, status=202))
    server.script({"id": "j", "status": "completed"}, web.Response(body=b"clip"))
    assert await (await client.generate_video("waves", seconds="4")).to_bytes() == b"clip"
    assert server.seen[0].body == {"model": "m", "prompt": "waves", "duration": 4}
    assert [seen.path for seen in server.seen] == ["/v1/videos", "/v1/videos/j", "/v1/videos/j/content"]
    server.script({"id": "j", "status": "expired"})
    with pytest.raises(ProviderAPIError, match="expired"):
        await client.generate_video("waves")


async def test_openais_closed_video_api_is_explained(server, new_models):
    client = new_models(main={"base_url": "http://api.openai.com/v1", "proxy": server.url}).video("main:m")
    with pytest.raises(ProviderAPIError, match="openrouter"):
        await client.generate_video("waves")


async def test_realtime_speech_follows_no_redirect(server, new_models):
    server.script(web.Response(status=307, headers={"Location": "/elsewhere"}))
    with pytest.raises(ProviderAPIError, match="has moved"):
        await new_models(main={}).speech("main:gpt-realtime-x").text_to_speech("Hello")
    assert len(server.seen) == 1

import asyncio
import hmac
import io
import json
from urllib.parse import urlencode

import pytest

from adapters.discord.style import TEXT_FORMAT as DISCORD
from adapters.slack.mrkdwn import TEXT_FORMAT as SLACK
from adapters.telegram.adapter import TelegramAdapter
from core.config import ConfigError
from core.config.reading import parse_config

TOKEN = "It's a Secret to Everybody"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
HOOK = f'[webhooks.ci]\ntoken = "{TOKEN}"\nchats = ["test:gm:club"]\n'
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
async def post(bot, http):
    await bot.configure(HOOK)

    async def post(payload=None, headers=BEARER, name="ci", **options):
        async with http.post(f"/hooks/{name}", json=payload, headers=headers, **options) as response:
            return response.status, " ".join((await response.json()).values())

    return post


async def heard(bot, group="club"):
    return [sent.text for sent in await bot.group(group).replies()]


def signed(body, **headers):
    return {
        "X-Hub-Signature-256": f"sha256={hmac.new(TOKEN.encode(), body, 'sha256').hexdigest()}",
        **headers,
    }


async def test_only_its_own_token_opens_it_and_that_opens_nothing_else(bot, http, post, token):
    for headers in ({}, {"Authorization": f"Bearer {token}"}, signed(b"another body")):
        assert (await post({"text": "no"}, headers))[0] == 401
    assert (await post({"text": "no"}, name="other"))[0] == 401
    async with http.get("/api/config", headers=BEARER) as response:
        assert response.status == 401
    await bot.configure(f'[webhooks.ci]\ntoken = "{token}"')
    assert (await post({"text": "no"}, {"Authorization": f"Bearer {token}"}))[0] == 401
    assert await heard(bot) == []


async def test_the_example_in_githubs_docs_is_accepted(bot, post):
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert await post(None, {"X-Hub-Signature-256": signature}, data=b"Hello, World!") == (202, "accepted")
    assert await heard(bot) == ["Hello, World!"]


async def test_githubs_ping_forms_and_redeliveries(bot, post):
    await bot.configure('[webhooks.ci]\ntemplate = "{{ github_event }}: {{ head.message }}"')
    body = urlencode({"payload": json.dumps({"head": {"message": "修复 a&b"}})}).encode()

    async def deliver(event, guid):
        return await post(
            None, signed(body, **FORM, **{"X-GitHub-Event": event, "X-GitHub-Delivery": guid}), data=body
        )

    assert await deliver("ping", "1") == (200, "pong")
    assert sorted(await asyncio.gather(deliver("push", "2"), deliver("push", "2"))) == [
        (200, "duplicate"),
        (202, "accepted"),
    ]
    assert await heard(bot) == ["push: 修复 a&b"]
    await bot.restart()
    assert await deliver("push", "2") == (200, "duplicate")


async def test_each_kind_of_body_is_read(bot, post):
    for body in ('{"text": "a=b"}', "text=a%3Db"):
        await post(None, BEARER | FORM, data=body)
    await post(None, data="a=b")
    assert await post({"text": None}) == (200, "empty")
    await bot.configure('[webhooks.ci]\ntemplate = "{{ order.items[0] }}{{ no.such.key }}"')
    await post({"order": {"items": ["a=b"]}, "large": 10**30, "odd": "\ud800", "nan": float("nan")})
    assert await heard(bot) == ["a=b"] * 4
    for body in (b"{", b"\xff", b"[" * 100 + b"]" * 100, b"[" * 100_000):
        assert (await post(None, BEARER | {"Content-Type": "application/json"}, data=body))[0] == 400


async def test_a_senders_mistake_is_named_and_sends_nothing(bot, http, post):
    for status, advice in (await post({"message": "hi"}), await post(None, BEARER | FORM, data="exit=1")):
        assert (status, 'no field "text"' in advice) == (422, True)
    assert (await post(None, data={"text": io.BytesIO(b"a file")}))[0] == 415
    assert "nothing after the name" in (await post({"text": "hi"}, name="ci/"))[1]
    async with http.get("/hooks/ci", headers=BEARER) as response:
        assert "takes a POST" in await response.text()
    assert await heard(bot) == []


async def test_what_is_acknowledged_reaches_every_chat_after_an_outage_and_a_restart(bot, post):
    await bot.configure('[webhooks.ci]\nchats = ["test:gm:club", "test:gm:office"]')
    bot.platform.set_online(False)
    assert await post({"text": "red"}) == (202, "accepted")
    await bot.stop()
    bot.platform.set_online(True)
    await bot.start()
    assert [(await bot.group(name).next()).text for name in ("club", "office")] == ["red", "red"]


async def test_the_payload_stays_text_on_each_platform(bot, post):
    text = "{{ 7 + 7 }} **a** [b](https://a.example/x_y_z) <@1> <!channel> @ada"
    await post({"text": text})
    chain = (await bot.group().next()).chain
    pieces = [each.split(chain)[0][0] for each in (DISCORD, SLACK, TelegramAdapter.text_format)]
    assert {piece.text for piece in pieces} == {text}
    assert [piece.markup.removeprefix("{{ 7 + 7 }} ") for piece in pieces] == [
        r"\*\*a\*\* \[b\](https://a.example/x_y_z) \<\@1\> \<!channel\> \@ada",
        "**a** [b](https://a.example/x_y_z) &lt;@1&gt; &lt;!channel&gt; @ada",
        "**a** [b](https://a.example/x_y_z) &lt;<code>@</code>1&gt; &lt;!channel&gt; <code>@</code>ada",
    ]


async def test_size_and_rate_are_capped(bot, post):
    async def chunks():
        yield b"x" * 2000

    await bot.configure("[webhooks.ci]\nbody_kb = 1\nrate_limit = 2\nmessage_chars = 5")
    too_large = (413, "The body is larger than 1 KB. Send less, or raise this webhook's body_kb.")
    assert [await post(None, data=body) for body in (b"x" * 1025, chunks())] == [too_large] * 2
    await post({"text": "strangers use up nothing"}, {})
    assert [(await post(None, data=b"x" * 1024))[0] for _ in range(3)] == [202, 202, 429]
    bot.clock.advance(60)
    await post({"text": "again"})
    assert await heard(bot) == ["xxxx…", "xxxx…", "again"]


@pytest.mark.parametrize(
    "template",
    [
        "{{ payload.__class__.mro() }}",
        "{{ 1 / 0 }}",
        pytest.param(
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            marks=pytest.mark.slow,
        ),
    ],
)
async def test_a_template_that_fails_sends_nothing_and_the_next_works(bot, post, template):
    await bot.configure(f"[webhooks.ci]\ntemplate = '{{% if bad %}}{template}{{% endif %}}ok'")
    headers = BEARER | {"Idempotency-Key": "1"}
    assert (await post({"bad": True}, headers))[0] == 422
    assert await post({}, headers) == (202, "accepted")
    assert await heard(bot) == ["ok"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("{{ a }}", "{{ a", "template: line 1 is not valid Jinja"),
        ("{{ a }}", "{{ a | uper }}", 'no filter "uper"'),
        ("{{ a }}", '{% include ".env" %}', "cannot read other files"),
        ("test:gm:club", "club", "is not a chat id"),
        ("test:gm:club", "tset:gm:club", 'no adapter "tset"'),
        ('["test:gm:club"]', "[]", "name a chat"),
        (TOKEN, "", "token: "),
        (TOKEN, "the-web-token", "Give the webhook its own"),
        ("webhooks.ci", 'webhooks."a/b"', "part of an address"),
    ],
)
def test_a_wrong_table_is_a_configuration_error(tmp_path, old, new, problem):
    text = f"{HOOK}template = '{{{{ a }}}}'\n".replace(old, new)
    with pytest.raises(ConfigError, match=problem):
        parse_config(f'{text}[adapters.test]\ntype = "test"\n[web]\ntoken = "the-web-token"', tmp_path)

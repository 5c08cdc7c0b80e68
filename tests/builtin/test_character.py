import re
import tomllib
from pathlib import Path

import tomlkit

PAGE = Path(__file__).parents[2] / "docs" / "character.md"


async def test_an_evening_with_the_manuals_character(bot):
    manual = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1])
    mio = manual["chats"]["qq:gm:123456"] | {"debounce": 0}
    mio["plugins"]["joining"]["quiet_hours"] = ""
    mio["plugins"]["writing"]["typing_speed"] = 0
    (folder := bot.home / "data" / "sticker").mkdir(exist_ok=True)
    (folder / "yawn.png").write_bytes(b"\x89PNG a yawning cat")
    await bot.configure(tomlkit.dumps({"chats": {"test:gm:club": mio}}))
    club = bot.group()

    async def answer_to(text, **fields):
        await club.say(text, **fields)
        return [sent.text for sent in await club.replies()]

    bot.model.will("Hello. Who woke me?<sticker>1</sticker>", "<msg/>", "No spoiler from me.")
    greeting = await answer_to("Mio, hello", message_id="a")
    assert greeting == ["[Reply ID: a]Hello.", "Who woke me?[Sticker yawn]"]
    assert await answer_to("carol, are you coming?", user="bob") == []
    assert await answer_to("how does it end?", message_id="b") == ["[Reply ID: b]No ■■■ from me."]
    assert await answer_to("/sleep 8h", user="admin") == ["I will be quiet here for 8h."]
    assert await answer_to("Mio?") == []
    assert len(bot.model.requests) == 3

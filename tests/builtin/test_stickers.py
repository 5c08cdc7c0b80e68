import pytest

from core.chat import Sticker
from core.llm import ProviderAPIError
from core.plugin import RoostError

CAT, DOG = b"\x89PNG a cat", b"GIF89a a dog"
ON = '[chats."test:gm:club".plugins.default-sticker]\nsend = true\n'
VISION = '[models]\nvision = "scripted:eyes"\n'


@pytest.fixture
def folder(bot):
    (folder := bot.home / "data" / "sticker").mkdir(exist_ok=True)
    (folder / "cat.png").write_bytes(CAT)
    (folder / "notes.txt").write_text("not a sticker")
    return folder


def descriptions(bot):
    return [sticker.description for sticker in bot.plugin("default-sticker").stickers.values()]


async def test_a_sticker_is_described_once_and_then_sent(bot, folder):
    bot.model.will("A smug cat.")
    await bot.configure(ON + VISION)
    await bot.until(lambda: descriptions(bot) == ["A smug cat."])
    (folder / "cat.png").rename(folder / "renamed.png")
    await bot.restart()

    bot.model.will("<msg><text>told you</text></msg><msg><sticker>1</sticker></msg>")
    await bot.group().say("you were right", mention=True)
    text, picture = await bot.group().replies()
    assert "1: A smug cat." in bot.model.last.system
    assert text.text == "told you"
    assert isinstance(picture.chain[0], Sticker)
    assert await picture.chain[0].to_bytes() == CAT
    assert [request.model for request in bot.model.requests] == ["eyes", "model"]


async def test_other_chats_hear_nothing_of_stickers(bot, folder):
    await bot.configure(ON)
    await bot.group("office").ask("hello")
    assert "<msg>" not in bot.model.last.text


async def test_the_offer_follows_the_folder_and_names_serve_without_a_vision_model(bot, folder):
    await bot.configure(ON)
    await bot.group().ask("hello")
    assert bot.model.last.system.endswith("There are:\n  1: cat")
    (folder / "cat.png").unlink()
    (folder / "happy dog.gif").write_bytes(DOG)
    bot.model.will("<msg><text>woof</text><sticker>1</sticker></msg>")
    assert await bot.group().ask("again") == "woof"
    assert bot.model.last.system.endswith("There are:\n  2: happy dog")


async def test_a_file_that_is_no_picture_is_named_and_not_offered(bot, folder):
    (folder / "empty.gif").touch()
    (folder / "page.png").write_text("<html>404</html>")
    await bot.configure(ON)
    await bot.group().ask("hello")
    assert bot.model.last.system.endswith("There are:\n  1: cat")
    assert bot.log.count("page.png is left out") == 1


async def test_a_description_that_failed_is_tried_again_later(bot, folder):
    bot.model.will(ProviderAPIError("no", "refused"))
    await bot.configure(ON + VISION)
    await bot.until(lambda: "cannot be described" in bot.log)
    assert await bot.group().ask("hello")
    assert descriptions(bot) == [""]
    bot.model.default = "A cat."
    bot.clock.advance(601)
    await bot.group().ask("hello")
    await bot.until(lambda: descriptions(bot) == ["A cat."])


async def test_a_plugin_can_add_describe_and_delete(bot, folder):
    stickers = bot.plugin("default-sticker")
    dog = await stickers.add(DOG, "A dog.")
    assert await stickers.add(DOG) is dog
    await stickers.update(dog.id, extra={"uses": 3})
    with pytest.raises(RoostError, match="PNG"):
        await stickers.add(b"some text that is no picture")
    await stickers.delete("1")
    await bot.restart()
    assert list(bot.plugin("default-sticker").stickers.values()) == [dog]
    assert {path.name for path in folder.iterdir()} == {dog.file, "notes.txt"}

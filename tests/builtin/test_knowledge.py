import os
import sys

import pytest

from core.builtin.knowledge.passages import PASSAGE_CHARS, split
from core.testing import call
from tests.builtin.documents import drop, indexed, pdf, search


async def test_a_dropped_file_is_found_by_itself_and_cited(bot):
    drop(bot, "farm/hens.md", b"# Hens\n## Feed\nThey eat barley.\n\n## Coop\nIt is red.")
    await bot.until(lambda: "search_knowledge" in bot.info("knowledge").tools)
    assert await search(bot, "what do they eat?") == "[File: farm/hens.md]\nHens > Feed\nThey eat barley."


async def test_edits_and_removals_are_followed_also_across_a_restart(bot):
    path = drop(bot, "hours.txt", b"We open at nine.")
    await indexed(bot)
    await bot.stop()
    path.write_bytes(b"We open at eleven.")
    await bot.start()
    assert await indexed(bot) == "Files: 1. Passages: 1."
    assert await search(bot, "open") == "[File: hours.txt]\nWe open at eleven."
    path.unlink()
    await indexed(bot)
    await bot.private().ask("hi")
    assert "search_knowledge" not in bot.model.last.tools


async def test_pdf_html_and_other_encodings_are_read(bot):
    drop(bot, "a.pdf", pdf("The warranty lasts two years."))
    drop(bot, "b.html", "<meta charset=koi8-r><script>x()</script><p>Доставка &amp; цены".encode("koi8-r"))
    drop(bot, "c.txt", "本店的退货期限是七天，请保留发票。".encode("gbk"))
    await indexed(bot)
    assert await search(bot, "warranties") == "[File: a.pdf]\nThe warranty lasts two years."
    assert await search(bot, "доставка") == "[File: b.html]\nДоставка & цены"
    assert await search(bot, "怎么退货") == "[File: c.txt]\n本店的退货期限是七天，请保留发票。"


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("cut.pdf", pdf("text")[:200], "damaged"),
        ("scan.pdf", pdf(""), "OCR"),
        ("noise.txt", bytes(range(256)) * 4, "not text"),
        ("report.docx", b"PK\x03\x04 cut off", "damaged"),
    ],
    ids=["damaged", "scan", "binary", "office"],
)
async def test_an_unreadable_file_is_named_and_the_others_are_read(bot, name, data, reason):
    drop(bot, name, data)
    drop(bot, "zoo.txt", b"fine")
    summary, problem = (await indexed(bot)).splitlines()
    assert summary == "Files: 1. Passages: 1."
    assert problem.startswith(f"data/knowledge/{name} cannot be read")
    assert reason in problem
    assert name in bot.log


async def test_a_file_that_was_too_large_is_read_once_the_limit_is_raised(bot):
    await bot.configure("[plugins.knowledge.settings]\nfile_mb = 0.00001")
    drop(bot, "hours.txt", b"We open at nine.")
    assert "larger than file_mb" in await indexed(bot)
    await bot.configure("[plugins.knowledge.settings]\nfile_mb = 1")
    assert await indexed(bot) == "Files: 1. Passages: 1."


async def test_a_file_is_found_by_its_name(bot):
    drop(bot, "refund-policy.md", b"You have 30 days.")
    drop(bot, "hours.md", b"We open at nine.")
    drop(bot, "Thumbs.db", b"\0")
    assert await indexed(bot) == "Files: 2. Passages: 2."
    assert await search(bot, "refunds") == "[File: refund-policy.md]\nYou have 30 days."


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
async def test_names_that_are_not_utf_8_stay_apart(bot):
    drop(bot, os.fsdecode(b"\xb0\xa1.txt"), b"aardvark")
    drop(bot, os.fsdecode(b"\xb0\xa2.txt"), b"buffalo")
    await indexed(bot)
    assert await search(bot, "aardvark") == "[File: \\xb0\\xa1.txt]\naardvark"


async def test_a_linked_folder_is_read_once_even_if_it_leads_back(bot):
    folder = drop(bot, "a.txt", b"here").parent
    (wiki := bot.home / "wiki").mkdir()
    (wiki / "b.txt").write_text("capybara")
    (wiki / "back").symlink_to(folder)
    (folder / "wiki").symlink_to(wiki)
    assert await indexed(bot) == "Files: 2. Passages: 2."
    assert await search(bot, "capybara") == "[File: wiki/b.txt]\ncapybara"


def test_an_endless_heading_is_cut_like_any_text():
    assert max(map(len, split(f"# {'word ' * 1000}\nbody"))) <= PASSAGE_CHARS


@pytest.mark.parametrize("unit", ["A sentence here. ", "没有空格的句子", "x", "one\n\ntwo "])
def test_a_long_text_is_cut_with_nothing_lost(unit):
    passages = split(unit * 1000)
    assert max(map(len, passages)) <= PASSAGE_CHARS
    assert "".join("".join(passages).split()) == "".join(unit.split()) * 1000


def test_a_comment_in_code_is_no_heading_and_a_lone_heading_is_kept():
    assert split("# A\n```\n# b\n```\n# C") == ["A\n```\n# b\n```", "C"]


async def test_private_files_are_found_only_in_the_chats_that_are_given_them(bot):
    async def found(chat):
        bot.model.will(call("search_knowledge", query="the code"))
        return await chat.ask("look it up")

    drop(bot, "rules.md", b"The code of conduct.")
    drop(bot, "../private_knowledge/staff/deep/safe.md", b"The code is 4711.")
    drop(bot, "../private_knowledge/staff/salaries.xlsx", b"PK\x03\x04")
    drop(bot, "../private_knowledge/staff2/other.md", b"The code is 0815.")
    drop(bot, "../private_knowledge/loose.md", b"The code is 1234.")
    await bot.configure('[chats."test:gm:office".plugins.knowledge]\nprivate = ["staff", "staf"]')
    assert "data/private_knowledge/loose.md cannot be read: it is in no folder" in await indexed(bot)
    shared = "[File: rules.md]\nThe code of conduct."
    for chat in (bot.group(), bot.group("club/office"), bot.private("office")):
        assert await found(chat) == f"re: {shared}"
    for chat in (bot.group("office"), bot.group("office/thread")):
        assert await found(chat) == f"re: [File: staff/deep/safe.md]\nThe code is 4711.\n\n{shared}"
    assert await bot.group().ask("/knowledge", user="admin") == "Files: 1. Passages: 1."
    report = await bot.group("office").ask("/knowledge", user="admin")
    assert "data/private_knowledge/staf holds no files." in report
    assert "salaries.xlsx" in report


async def test_a_file_that_is_moved_to_a_private_folder_leaves_the_other_chats(bot):
    path = drop(bot, "safe.md", b"The code is 4711.")
    await indexed(bot)
    path.rename(drop(bot, "../private_knowledge/staff/safe.md", b""))
    await indexed(bot)
    assert await search(bot, "code") == "Nothing was found. Try other words."

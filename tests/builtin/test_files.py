import io
import re
import zipfile

import pypdf
import pytest

from core.builtin.pieces import pieces
from core.chat import File
from core.plugin import RoostError, read_document
from core.testing import call
from tests.builtin.documents import drop, indexed, pdf, search

HEADER = ["product", "cost", "shelf"]
ROWS = [[f"item{number}", "1. Good", f"{number:03}"] for number in range(200)]


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def word(text):
    import docx

    (document := docx.Document()).add_paragraph(text)
    return saved(document)


def excel(*rows):
    import openpyxl

    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return saved(book)


def slides(text):
    import pptx

    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = text
    return saved(deck)


def csv(delimiter, *rows):
    return "\r\n".join(delimiter.join(row) for row in rows)


async def read(bot, chat, *sent, **arguments):
    bot.model.will(call("read_file", **arguments), "done")
    await chat.ask(*sent, "read it")
    return bot.model.last.results[-1]


@pytest.mark.slow
async def test_each_kind_is_read_for_what_it_holds_whatever_its_name(bot):
    text = "The door code is quokka."
    page = f"<html><script>hidden()</script><p>{text}".encode()
    kinds = [text.encode("utf-16"), page, pdf(text), word(text), excel([text]), slides(text)]
    for name, data in zip(["a.pdf", "b.xls", "c.txt", "d", "e.csv", "f.docx"], kinds, strict=True):
        result = await read(bot, bot.private(), File(data, name), file=name)
        assert text in result
        assert "hidden" not in result


async def test_a_file_is_found_by_its_path_or_name_and_only_in_its_own_chat(bot):
    ann, bob = bot.private("ann"), bot.private("bob")
    assert "no file has been sent" in await read(bot, ann, file="notes.txt")
    paths = []
    for version in ("first", "second"):
        bot.platform.files[version] = f"the {version} draft".encode()
        await ann.ask(File.on_platform("test", version, name="My notes.txt"))
        paths += re.findall(r"file_path: ([^\]]+)", bot.model.last.question)
    assert "first draft" in await read(bot, ann, file=paths[0])
    for name in ("My notes.txt", "my_notes", "data/media/0123456789abcdef-My_notes.txt"):
        assert "second draft" in await read(bot, ann, file=name, part=7)
    assert "one of these: My notes.txt" in await read(bot, ann, file="other.txt")
    for name in (*paths, "My notes.txt", "config.toml", "../../config.toml", "..", "", "\0"):
        assert "no file has been sent" in await read(bot, bob, file=name)


async def test_a_file_that_asked_for_no_turn_can_be_read_later(bot):
    bot.platform.files["menu"] = "周一供应饺子，周二供应面条。".encode("gbk")
    await bot.group().say(File.on_platform("test", "menu", name="菜单.txt"))
    assert "饺子" in await read(bot, bot.group(), file="菜单.txt")


async def test_a_long_table_comes_in_parts_that_name_its_columns(bot):
    await bot.configure("[plugins.files.settings]\npart_chars = 3000")
    chat = bot.private()
    first = await read(bot, chat, File(csv(",", HEADER, *ROWS).encode(), "stock.csv"), file="stock.csv")
    assert first.endswith("[Part 1 of 2. Read on with part=2.]")
    last = await read(bot, chat, file="stock.csv", part=2)
    assert re.fullmatch(r".*\nproduct,cost,shelf\n(item\d+,1. Good,\d+\n)+item199,1. Good,199", last)
    assert "ends with part 2" in await read(bot, chat, file="stock.csv", part=3)


async def test_a_row_in_the_knowledge_folder_is_found_with_its_column_names(bot):
    drop(bot, "stock.xlsx", excel(["Stock in May"], HEADER, *ROWS))
    await indexed(bot)
    found = await search(bot, "item95")
    assert "| product | cost | shelf |\n" in found
    assert "| item95 | 1. Good | 095 |" in found


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("above", ["", "Stock in May\n\n"])
def test_every_row_stays_whole_and_under_its_header(delimiter, above):
    header, *rows = csv(delimiter, HEADER, *ROWS).split("\r\n")
    cut = [piece.removeprefix(above).split("\n") for piece in pieces(above + "\n".join([header, *rows]), 300)]
    assert {lines[0] for lines in cut} == {header}
    assert [row for lines in cut for row in lines[1:]] == rows


def test_prose_after_a_table_gets_no_header():
    text = "| a | b |\n| --- | --- |\n| 1 | 2 |\n\n" + "So it goes, and goes on. " * 40
    assert sum("| a | b |" in piece for piece in pieces(text, 200)) == 1


def test_an_archive_is_no_document():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "text")
    with pytest.raises(RoostError, match="not a document"):
        read_document(file.getvalue(), "application/zip")


def test_reading_ends_at_its_time_limit():
    with pytest.raises(RoostError, match=r"takes over 0\.001 seconds"):
        read_document(word("text"), "", timeout=0.001)


@pytest.mark.parametrize("above", ["Stock,,,May\n,,,\n", "Goods,,Place,\n"])
@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_a_title_of_two_cells_is_no_header_whatever_ends_the_lines(above, line_end):
    text = above + "product,cost,shelf,room\n" + "jam,3,7,back\n" * 99
    *_, last = pieces(read_document(text.replace("\n", line_end).encode(), "text/csv"), 300)
    assert last.startswith("product,cost,shelf,room\njam,3,7,back\n")


def test_a_password_and_a_picture_are_named_as_the_cause():
    (locked := pypdf.PdfWriter(io.BytesIO(pdf("text")))).encrypt("secret")
    locked.write(file := io.BytesIO())
    office = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    for data in (file.getvalue(), office):
        with pytest.raises(RoostError, match=r"locked by a password\. Save a copy"):
            read_document(data, "")
    with pytest.raises(RoostError, match="Pictures and sound are not read"):
        read_document(b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "application/pdf")

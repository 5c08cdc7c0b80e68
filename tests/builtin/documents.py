"""Documents for the knowledge folder, and searching it."""

import io

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from tests.chatting import use


def pdf(text):
    def table(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, file = PdfWriter(), io.BytesIO()
    page, content = writer.add_blank_page(600, 800), ContentStream(None, writer)
    font = table(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page.update(table(Resources=table(Font=table(F1=font))))
    content.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(file)
    return file.getvalue()


def drop(bot, name, data):
    path = bot.home / "data/knowledge" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


async def indexed(bot):
    return await bot.private("admin").ask("/knowledge")


async def search(bot, query):
    return await use(bot, "search_knowledge", query=query)

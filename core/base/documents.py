"""The text of a document: a PDF, a web page, or plain text in any usual encoding."""

import codecs
import io
import re
from contextlib import suppress
from html.parser import HTMLParser

from core.base.errors import RoostError, describe

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "shift_jis": "cp932"}
"""What pages that declare these are really written in."""
_USUAL = ["cp1252", "gb18030", "big5", "cp932", "euc_jp", "cp949", "cp1251", "koi8_r", "cp1250", "cp1253"]
_USUAL += ["cp1254", "cp1255", "cp1256", "cp874", "utf_16_le", "utf_16_be"]
_PAGE_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)\b", re.I)
_HIDDEN = {"script", "style", "template", "noscript", "svg", "nav"}
_BLOCKS = {"p", "div", "section", "article", "table", "ul", "ol", "dl", "pre", "blockquote", "title"}
_LINES = {"br", "li", "tr", "dt", "dd"}


def read_document(data: bytes, mime: str, charset: str | None = None) -> str:
    """Raises RoostError. It takes long for a large document, so call it in a thread."""
    if mime == "application/pdf" or data.startswith(b"%PDF-"):
        return _read_pdf(data)
    if not _is_page(data, mime):
        return _decode(data, charset)
    if not charset and (declared := re.search(rb"""<meta[^<>]+charset=["']?([\w-]+)""", data[:4096], re.I)):
        charset = declared[1].decode()
    page = _Page()
    page.feed(_decode(data, charset))
    page.close()
    lines = "\n".join(line.rstrip() for line in "".join(page.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", lines).strip()


def _is_page(data: bytes, mime: str) -> bool:
    """A server that does not know what a file is calls it a stream of bytes."""
    if mime in ("", "application/octet-stream"):
        return _PAGE_START.match(data) is not None
    return mime in ("text/html", "application/xhtml+xml")


def _decode(data: bytes, charset: str | None) -> str:
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    for encoding in filter(None, (marked, "utf-8", charset and _WIDER.get(charset.lower(), charset))):
        with suppress(UnicodeError, LookupError):
            if "\0" not in (text := data.decode(encoding)):
                return text.replace("\r\n", "\n")
    return _guess(data).replace("\r\n", "\n")


def _guess(data: bytes) -> str:
    if b"\0" not in data and (plain := _plain_case(data[:100_000])):
        return data.decode(plain, "replace")
    from charset_normalizer import from_bytes

    if (best := from_bytes(data, cp_isolation=_USUAL).best()) is None or "\0" in str(best):
        raise RoostError("it is not text in any usual encoding. Save it as UTF-8.")
    return str(best)


def _plain_case(data: bytes) -> str | None:
    """Detectors go wrong on a few sentences. These signs of the commonest encodings hold there too."""

    def count(pattern: bytes) -> int:
        return len(re.findall(pattern, data))

    high = count(rb"[\x80-\xff]")
    if data.decode("utf-8", "replace").count("\ufffd") * 20 <= high:
        return "utf-8"  # With a stray byte or two.
    # GB2312's everyday characters. Korean and Cyrillic share those bytes, but put spaces between words.
    everyday = count(rb"[\xa1-\xa3\xb0-\xd7][\xa1-\xfe]") * 2
    if everyday > high * 0.9 and count(rb"[\x80-\xff] [\x80-\xff]") * 16 < high:
        return "gb18030"
    # Few accents, and none of the bytes that are letters in Central Europe and symbols in the West.
    if high * 6 < len(data) and not count(rb"[\x80-\xff]{4}|[a-z][\xb3\xb9\xbf\x9f][a-z]"):
        return "cp1252"
    return None


def _read_pdf(data: bytes) -> str:
    from pypdf import PdfReader

    try:
        text = "\n\n".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages)
    except Exception as error:
        raise RoostError(f"the PDF is damaged or needs a password ({describe(error)}).") from None
    if not text.strip():
        raise RoostError("the PDF holds no text. If it is a scan, run it through OCR first.")
    return text


class _Page(HTMLParser):
    """Headings come out as Markdown's."""

    def __init__(self) -> None:
        super().__init__()
        self.parts = ["\n"]
        self._hidden = self._preformatted = 0
        self._starts_row = True

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden += tag in _HIDDEN
        self._preformatted += tag == "pre"
        if re.fullmatch("h[1-6]", tag):
            self._add(f"\n\n{'#' * int(tag[1])} ")
        elif tag in _BLOCKS or tag in _LINES:
            self._add("\n\n" if tag in _BLOCKS else "\n")
        elif tag in ("td", "th") and not self._starts_row:
            self._add("| " if self.parts[-1][-1].isspace() else " | ")
        if tag in ("tr", "td", "th"):  # Their end tags may be left out.
            self._starts_row = tag == "tr"

    def handle_endtag(self, tag: str) -> None:
        self._hidden = max(0, self._hidden - (tag in _HIDDEN))
        self._preformatted = max(0, self._preformatted - (tag == "pre"))
        if tag in _BLOCKS or re.fullmatch("h[1-6]", tag):
            self._add("\n\n")

    def handle_data(self, data: str) -> None:
        if not self._preformatted:
            data = re.sub(r"\s+", " ", data)
            data = data.lstrip() if self.parts[-1][-1].isspace() else data
        self._add(data)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """A browser skips an unknown `<![...>`, where some releases of Python raise."""
        try:
            return super().parse_marked_section(i, report)
        except AssertionError:
            return self.parse_bogus_comment(i)

    def _add(self, text: str) -> None:
        if text and not self._hidden:
            self.parts.append(text)

import html
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.adapter import HTML, MARKDOWN, PLAIN, TextFormat, unpack, utf8_bytes, utf16_units
from core.chat import At, Forward, Image, MessageChain, Poke, Reply
from core.chat.codec import decode_chain, encode_chain


def markup(text, style=HTML, limit=4096, **options):
    return [piece.markup for piece in TextFormat(style, limit, **options).pieces(text)]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("**a** *b* ~~c~~ `d<`", "<b>a</b> <i>b</i> <s>c</s> <code>d&lt;</code>"),
        ("# Title\ntext", "<b>Title</b><br>text"),
        ("[a **b**](https://e.org/?x=1&y=2)", '<a href="https://e.org/?x=1&amp;y=2">a <b>b</b></a>'),
        ("```py\nif a < b:\n  c\n```", '<pre><code class="language-py">if a &lt; b:\n  c</code></pre>'),
        ('```"><x\na\n```', '<pre><code>"&gt;&lt;x\na</code></pre>'),
        ("|a|b|\n|-|-|\n|`x|y`|or|", "<pre><code>|a|b|\n|-|-|\n|`x|y`|or|</code></pre>"),
        ("> a\n> > b", "<blockquote>a<br>b</blockquote>"),
        ("**重点：**内容", "<b>重点：</b>内容"),
        (r"\*\*a\*\*", "**a**"),
    ],
)
def test_markdown_becomes_html(markdown, expected):
    assert markup(markdown) == [expected]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("**see** [the docs](https://e.org)", "see the docs (https://e.org)"),
        ("- a\n  - b\n- c\n\n3. d\n4. e", "• a\n  • b\n• c\n\n3. d\n4. e"),
        ("> a\n> b\n\nc", "> a\n> b\n\nc"),
        ("|a|名字|\n|-|-|\n|long|[b](http://e)|", "a    | 名字\n---- | ------------\nlong | b (http://e)"),
    ],
)
def test_markdown_becomes_plain_text(markdown, expected):
    assert markup(markdown, PLAIN) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "my_var and other_var, 1 < 2, a-b. and an unclosed *",
        "__init__ is 2*3*4",
        "<b>not bold</b> &amp; *",
        "[1]: https://e.org/a_b",
        r"C:\Users\me",
        "table[i](x) [me](tg://user?id=1)",
        "*",
        "```",
        ">" * 40 + " deep",
    ],
)
def test_what_only_looks_like_markdown_stays(text):
    assert markup(text) == [html.escape(text, quote=False)]


@pytest.mark.parametrize("character", ["😀", "👨‍👩‍👧", "🇳🇴", "👍🏽", "e\u0301", "❤️"])
def test_a_cut_never_falls_inside_a_character(character):
    pieces = markup(character * 700, limit=499)
    assert "".join(pieces) == character * 700
    assert all(utf16_units(piece) <= 499 and not piece.replace(character, "") for piece in pieces)


def test_the_limit_holds_after_escaping():
    assert markup("<" * 30, limit=100) == ["&lt;" * 25, "&lt;" * 5]


def test_a_long_code_block_is_closed_and_reopened_between_lines():
    lines = [f"    print({number})" for number in range(100)]
    pieces = markup("```py\n" + "\n".join(lines) + "\n```", limit=300)
    blocks = [re.fullmatch('<pre><code class="language-py">(.*)</code></pre>', p, re.S)[1] for p in pieces]
    assert len(blocks) > 1
    assert "\n".join(blocks).split("\n") == lines


def test_a_code_block_that_fits_a_message_is_not_cut():
    code = "line\n" * 9 + "end"
    assert markup(f"{'a' * 70}\n```\n{code}\n```", PLAIN, 100) == ["a" * 70, code]


def test_a_link_too_long_for_a_message_is_spelt_out():
    address = "https://e.org/" + "x" * 300
    assert "".join(markup(f"[a]({address})", limit=100)) == f"a ({address})"


def test_each_line_is_a_piece_of_its_own_when_asked():
    pieces = markup("汉" * 5 + "\r\nQUIT\rnow\n\n", PLAIN, 10, measure=utf8_bytes, single_line=True)
    assert pieces == ["汉汉汉", "汉汉", "QUIT", "now"]


def test_a_chain_becomes_parts_of_one_call_each():
    style = replace(HTML, wraps={**HTML.wraps, "mention": lambda _, user: f"<@{user}>"})
    picture = Image(b"GIF89a")
    forward = Forward([MessageChain.of("one"), MessageChain.of("two")])
    chain = MessageChain.of(Reply(7), At(1, "Ann"), " **hi** ", At("all"), Poke(1), picture, forward)
    (reply_to, first), second, (_, third) = map(unpack, TextFormat(style, 100).split(chain))
    assert (reply_to, first.mentions) == ("7", ["1"])
    assert (first.markup, first.text) == ("<@1> <b>hi</b> @all", "@Ann hi @all")
    assert second == (None, picture)
    assert third.text == "one\ntwo"


def test_a_piece_comes_out_of_the_store_as_it_went_in():
    (part,) = TextFormat(HTML, 100).split(MessageChain.of(At(1), " **1 < 2**"))
    _, piece = unpack(decode_chain(encode_chain(part)))
    assert (piece.text, piece.markup, piece.mentions) == ("@1 1 < 2", "@1 <b>1 &lt; 2</b>", ["1"])


FRAGMENTS = [
    "**",
    "*",
    "_",
    "`",
    "\n```\n",
    "\n",
    "\n\n",
    " ",
    "> ",
    "- ",
    "<",
    "&",
    "😀",
    "汉",
    "字字字",
    "|",
    "\\",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=150).map("".join), st.integers(80, 200))
def test_splitting_loses_nothing_and_every_piece_fits(text, limit):
    def visible(pieces):
        return re.sub(r"<[^>]*>|\s", "", "".join(pieces))

    pieces = markup(text, limit=limit)
    assert all(0 < utf16_units(piece) <= limit for piece in pieces)
    assert visible(pieces) == visible(markup(text, limit=10**6))


@pytest.mark.slow
def test_the_parser_is_not_imported_for_plain_text():
    code = (
        "import sys; from core.adapter import *; list(TextFormat(PLAIN, 9).pieces('Hello there.'));"
        "sys.exit('markdown_it' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize("ticks", range(3, 8))
def test_no_run_of_backticks_ends_a_code_block(ticks):
    [piece] = TextFormat(MARKDOWN, 100).pieces(f"~~~\n{'`' * ticks}\n~~~")
    assert piece.markup.count("```") == 2

"""Markdown as a tree of a few harmless elements, which the page builds without parsing any HTML."""

from __future__ import annotations

from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

LONGEST = 100_000
LINKS = ("http://", "https://", "mailto:")

Tree = list[Any]
"""Each item is a text, or `[tag, attributes, tree]`."""


def tree_of(text: str) -> Tree:
    if len(text) <= LONGEST:
        try:
            return _children(SyntaxTreeNode(_parser().parse(text)))
        except RecursionError:
            pass
    return [["pre", {}, [text]]]


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("js-default")  # With tables and strikethrough, and with HTML as text.


def _children(parent: SyntaxTreeNode) -> Tree:
    return [item for node in parent.children for item in _node(node)]


def _node(node: SyntaxTreeNode) -> Tree:
    match node.type:
        case "text":
            return [node.content]
        case "inline":
            return _children(node)
        case "softbreak" | "hardbreak":
            return [["br", {}, []]]
        case "code_inline":
            return [["code", {}, [node.content]]]
        case "fence" | "code_block":
            return [["pre", {}, [node.content.removesuffix("\n")]]]
        case "link" | "image":  # A picture from elsewhere would tell its host who is reading.
            address = str(node.attrs.get("href") or node.attrs.get("src") or "")
            label = _children(node) or [address]
            return [["a", {"href": address}, label]] if address.startswith(LINKS) else label
        case "ordered_list":
            return [["ol", {"start": node.attrs.get("start", 1)}, _children(node)]]
    return _children(node) if node.hidden else [[node.tag, {}, _children(node)]]

import re


def with_script(html: str, script: str) -> str:
    """A plugin's page with this element before its own scripts, which use what it defines."""
    head = re.search(r"<head\b[^>]*>", html, re.I) or re.match(r"\s*(<!doctype[^>]*>)?", html, re.I)
    at = head.end() if head else 0
    return html[:at] + script + html[at:]

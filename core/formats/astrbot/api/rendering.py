"""Pictures of HTML and Markdown, from this machine's Chromium or from the service that the owner names."""

from __future__ import annotations

import asyncio
import shutil
from typing import Any

from core.base.errors import OwnerError
from core.base.fastjson import Json
from core.base.net import proxy_for
from core.formats.astrbot.files import temporary_file
from core.formats.compat.bot import running_host

__all__ = ["html_renderer"]

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "msedge")
TIMEOUT = 60
_SCREENSHOT = ("full_page", "type", "quality", "omit_background", "clip", "animations", "caret", "scale")
_TEXT_PAGE = """<meta charset="utf-8"><style>
body { font: 22px/1.6 sans-serif; margin: 32px; overflow-wrap: anywhere; background: white }
pre { white-space: pre-wrap; background: #f3f3f3; padding: 12px } table { border-collapse: collapse }
td, th { border: 1px solid #ccc; padding: 4px 12px }
</style>{{ html | safe }}"""


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, BROWSERS)), None)


class HtmlRenderer:
    """Each gives the path of a picture, also where AstrBot would give a link."""

    async def render_custom_template(
        self, tmpl_str: str, tmpl_data: Json, return_url: bool = False, options: Json | None = None
    ) -> str:
        options = {"full_page": True, "type": "jpeg", "quality": 85, **(options or {})}
        if options["type"] == "png":
            del options["quality"]
        async with asyncio.timeout(TIMEOUT):
            if url := running_host().config.media.render_url:
                picture = await _post(url, {"tmpl": tmpl_str, "tmpldata": tmpl_data, "options": options})
            else:
                picture = await _draw(await asyncio.to_thread(_fill, tmpl_str, tmpl_data), options)
        path = temporary_file(".png" if options["type"] == "png" else ".jpg")
        await asyncio.to_thread(path.write_bytes, picture)
        return str(path)

    async def render_t2i(self, text: str, *_: Any, **__: Any) -> str:
        from markdown_it import MarkdownIt

        # The text may be a user's, so it can neither add tags nor make the browser fetch anything.
        markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")
        return await self.render_custom_template(_TEXT_PAGE, {"html": markdown.render(text)})


html_renderer = HtmlRenderer()


def _fill(template: str, data: Json) -> str:
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment().from_string(template).render(data)


async def _post(url: str, body: Json) -> bytes:
    import aiohttp

    async with (
        aiohttp.ClientSession(raise_for_status=True) as session,
        session.post(f"{url}/generate", json={**body, "json": False}, proxy=proxy_for(url)) as response,
    ):
        return await response.read()


async def _draw(html: str, options: Json) -> bytes:
    if (chromium := find_chromium()) is None:
        raise OwnerError(
            "Making a picture of a page needs Chromium. Install it and reload the plugin,"
            " or set render_url under [media] in config.toml."
        )
    from playwright.async_api import async_playwright

    async with (
        async_playwright() as driver,
        await driver.chromium.launch(executable_path=chromium) as browser,
    ):
        width = int(options.get("viewport_width") or 800)
        page = await browser.new_page(viewport={"width": width, "height": 200})
        await page.set_content(html)
        return await page.screenshot(**{key: options[key] for key in _SCREENSHOT if key in options})

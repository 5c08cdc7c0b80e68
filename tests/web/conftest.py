import aiohttp
import pytest

from core.testing.bot import TIMEOUT
from tests.web.chromium import launch_options


@pytest.fixture
async def url(bot, unused_tcp_port):
    await bot.configure(f'[web]\nenabled = true\nlisten = "127.0.0.1:{unused_tcp_port}"')
    return bot.app.web.url


@pytest.fixture
def token(bot, url):
    return (bot.home / "data/web-token").read_text().strip()


@pytest.fixture
async def http(url):
    """A client with no credentials, which keeps cookies."""
    async with aiohttp.ClientSession(url, cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        yield session


@pytest.fixture
def api(http, token):
    async def api(route, body=None, *, status=200, headers=None, **options):
        headers = {"Authorization": f"Bearer {token}", **(headers or {})}
        async with http.request(*route.split(), json=body, headers=headers, **options) as response:
            assert response.status == status, await response.text()
            return await response.json()

    return api


@pytest.fixture(scope="session")
def chromium():
    return launch_options()


@pytest.fixture
async def browser(chromium):
    from playwright.async_api import async_playwright, expect

    expect.set_options(timeout=TIMEOUT * 1000)
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(**chromium)


@pytest.fixture
async def page(bot, url, browser):
    """Logged in by the start-up link. A script error or a breach of the page's policy fails the test."""
    from playwright.async_api import expect

    page, faults = await browser.new_page(locale="en-GB"), []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    await page.goto(next(record["dashboard"] for record in bot.logs if "dashboard" in record))
    await expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    yield page
    assert not faults

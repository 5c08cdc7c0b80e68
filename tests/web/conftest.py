import aiohttp
import pytest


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

"""What a reader does on the `page` fixture."""

from contextlib import asynccontextmanager


@asynccontextmanager
async def redrawing(page):
    """Afterwards, wait until what the page showed has been replaced."""
    shown = await page.locator("main > *").first.element_handle()
    yield
    await shown.wait_for_element_state("hidden")


async def visit(page, *links):
    for name in links:
        async with redrawing(page):
            await page.get_by_role("link", name=name, exact=True).first.click()


async def open_at(page, address):
    go = "to => location.hash === to ? dispatchEvent(new Event('refresh')) : (location.hash = to)"
    async with redrawing(page):
        await page.evaluate(go, f"#/{address}")


async def press(within, name):
    await within.get_by_role("button", name=name, exact=True).click()


async def save(page, within=None):
    async with redrawing(page):
        await press(within or page.get_by_role("dialog"), "Save")


def row(page, text):
    return page.locator(".row", has_text=text)


def toast(page):
    return page.locator(".toast")

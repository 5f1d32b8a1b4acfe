import shutil

import pytest

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def open_page():
    """Opens a file in headless Chromium, and fails on any console error or network request."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)

        def opened(path, width=1280):
            page, trouble = (
                browser.new_page(viewport={"width": width, "height": 800}, offline=True),
                [],
            )
            page.on(
                "console", lambda message: message.type == "error" and trouble.append(message.text)
            )
            page.on("pageerror", lambda error: trouble.append(error))
            page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
            page.on(
                "request",
                lambda sent: (
                    sent.url.startswith(("data:", path.as_uri())) or trouble.append(sent.url)
                ),
            )
            page.goto(path.as_uri())
            page.evaluate(
                "Promise.all([...document.images].map(i => (i.loading = 'eager', i.decode())))"
            )
            assert trouble == []
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            return page

        yield opened
        browser.close()

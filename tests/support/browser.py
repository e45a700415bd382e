"""Chromium, signed in to a real `sentinel serve` on the test's database."""

import os
import shutil

import pytest

_TIMEOUT_MS = 60_000  # long enough for a busy machine


@pytest.fixture
def chromium_path():
    path = os.environ.get("SENTINEL_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    return path or pytest.skip("Chromium is not installed.")


@pytest.fixture
def server(cli):
    return cli.serve()


@pytest.fixture
def tab(chromium_path, server, monkeypatch):
    """A Playwright page. Playwright owns this thread's event loop, so crawl through `cli`, not `run_crawl`."""
    from playwright.sync_api import expect, sync_playwright

    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path)
        page = browser.new_page(base_url=server.origin, viewport={"width": 1400, "height": 900})
        expect.set_options(timeout=_TIMEOUT_MS)
        page.set_default_timeout(_TIMEOUT_MS)
        errors = []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        page.goto(server.sign_in_link)
        yield page
        browser.close()
    assert errors == []

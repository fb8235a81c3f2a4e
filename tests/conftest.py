"""Fixtures for tests of pages and of commands."""

import os
import shutil

import pytest
from click.testing import CliRunner


@pytest.fixture(scope="session")
def browser():
    """Chromium. Without it the test skips, or fails in CI."""
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        stop("needs playwright")
    if not program:
        stop("needs Chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def open_report(browser):
    """`open_report(path)` gives a playwright page, offline. A dialog, error or request fails the test.

    Click a part of a figure with `page.locator('[data-link="node-2"]').last.click()`, or focus
    `page.get_by_role("button", name=label)`. The rows it selects are `.linked tbody tr:visible`.
    """
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 900})
    context.set_default_timeout(20_000)
    problems = []

    def open_page(path):
        page, address = context.new_page(), path.resolve().as_uri()
        page.on("dialog", lambda dialog: (problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url == address or problems.append(request.url))
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert not problems


@pytest.fixture
def hohkit_command(tmp_path, monkeypatch):
    """`hohkit_command("hoh", path, ...)` runs in `tmp_path`, and gives `exit_code`, `stdout` and `stderr`."""
    from hohkit._cli import main

    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)

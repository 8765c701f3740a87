"""Tests that need a browser or a broker. make test-clients runs them, and make test-firefox the pages' again."""

import os

import pytest

from browser import chromium, console_errors, firefox, resize


@pytest.fixture(scope="session")
def running_browser():
    with firefox() if os.environ.get("PINNA_BROWSER") == "firefox" else chromium() as driver:
        yield driver


@pytest.fixture
def driver(running_browser):
    """An empty page of a desktop's size, with an empty console."""
    resize(running_browser, 1100, 900)
    console_errors(running_browser)
    yield running_browser
    running_browser.get("about:blank")

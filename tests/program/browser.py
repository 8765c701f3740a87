"""Headless Chromium, driven by Selenium."""

import os
import shutil
from contextlib import contextmanager
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

QUIET = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"


def installed(program):
    path = shutil.which(program)
    assert path, f"{program} is not installed; 'make test' installs it"
    return path


@contextmanager
def chromium(width=1100, height=900):
    """A Selenium driver whose pages are the given size. Starting one takes about a second, so share it."""
    options = webdriver.ChromeOptions()
    options.binary_location = installed("chromium")
    for flag in ["headless", "hide-scrollbars", "disable-dev-shm-usage", *QUIET.split()]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:  # Chromium refuses to start as root with its sandbox on
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service(installed("chromedriver")), options=options)
    try:
        resize(driver, width, height)
        yield driver
    finally:
        driver.quit()


def resize(driver: Any, width: int, height: int) -> None:
    """Unlike the window's size, this goes down to a phone's."""
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def console_errors(driver):
    """The errors and warnings since the last call."""
    return [entry["message"] for entry in driver.get_log("browser") if entry["level"] in ("SEVERE", "WARNING")]


def select(driver: Any, css: str) -> Any:
    return driver.find_elements("css selector", css)

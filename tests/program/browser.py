"""Headless Chromium and Firefox, driven by Selenium."""

import os
import re
import shutil
import tempfile
from contextlib import contextmanager
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.support.wait import WebDriverWait

QUIET = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
FIREFOX_PAGE_ERROR = re.compile(r"^JavaScript (?:error|warning): (?:http|file):.*", re.MULTILINE)


def installed(program):
    path = shutil.which(program)
    assert path, f"{program} is not installed; docs/method/code.md says how to get it"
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


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = installed("firefox-esr")
    options.add_argument("-headless")
    with tempfile.NamedTemporaryFile("r") as log:
        service = FirefoxService(installed("geckodriver"), service_args=["--allow-system-access"], log_path=log.name)
        with webdriver.Firefox(service=service, options=options) as driver:
            driver.set_window_size(1366, 1100)
            driver.output = log
            yield driver


def resize(driver: Any, width: int, height: int) -> None:
    """Unlike the window's size, this goes down to a phone's."""
    if driver.name == "firefox":
        size = f"width: {width}px; height: {height}px; min-width: 0; min-height: 0; flex: none"
        with driver.context(driver.CONTEXT_CHROME):
            driver.execute_script("gBrowser.selectedBrowser.style.cssText = arguments[0]", size)
        WebDriverWait(driver, 60, 0.02).until(lambda _: driver.execute_script("return innerWidth") == width)
    else:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def console_errors(driver):
    """The errors and warnings since the last call."""
    if driver.name == "firefox":
        return FIREFOX_PAGE_ERROR.findall(driver.output.read())
    return [entry["message"] for entry in driver.get_log("browser") if entry["level"] in ("SEVERE", "WARNING")]


def select(driver: Any, css: str) -> Any:
    return driver.find_elements("css selector", css)

"""The live page in a browser."""

import math

from browser import console_errors, resize
from service import SOURCE_DEG, Service, eventually, noisy_card

MARKUP = "<img src=x onerror=alert(1)><b>"


def needle_deg(driver):
    """Where the needle is drawn, counter-clockwise from the top; NaN if it is not."""
    tip = driver.execute_script(
        "const n = document.getElementById('needle'), length = n.getTotalLength();"
        "return length ? [n.getPointAtLength(length).x, n.getPointAtLength(length).y] : null"
    )
    return math.degrees(math.atan2(-tip[0], -tip[1])) % 360 if tip else math.nan


def text(driver, name):
    return driver.execute_script("return document.getElementById(arguments[0]).textContent", name)


def drawn(driver, name):
    return driver.execute_script("return document.getElementById(arguments[0]).getBBox().height > 0", name)


def test_the_page_follows_the_source_and_the_connection(driver, circle, tmp_path):
    card = noisy_card(tmp_path, card=MARKUP, speed=1)
    with Service(circle, card, "--http", 0) as service:
        port = service.port("page")
        driver.get(f"http://127.0.0.1:{port}/")
        for azimuth_deg in (SOURCE_DEG, 250):
            card.at(0, "azimuth", azimuth_deg)
            eventually(lambda: abs(needle_deg(driver) - azimuth_deg) < 1)
        assert eventually(lambda: text(driver, "azimuth").startswith(("249.", "250.")))
        assert eventually(lambda: all(drawn(driver, name) for name in ("likelihood", "spread", "track", "axes")))
        assert eventually(lambda: text(driver, "level").endswith("dBFS") and text(driver, "state") == "Locating")
        assert eventually(lambda: MARKUP in text(driver, "conditions"))
        assert driver.execute_script("return document.querySelectorAll('img, b').length") == 0
        resize(driver, 320, 640)
        assert driver.execute_script("return document.documentElement.scrollWidth") <= 320
        assert console_errors(driver) == []
    eventually(lambda: "Connection lost" in text(driver, "state"))
    assert math.isnan(needle_deg(driver)) and text(driver, "azimuth") == "–"
    with Service(circle, card.at(0, "unplug"), "--http", port):
        eventually(lambda: text(driver, "state") == "No microphone")

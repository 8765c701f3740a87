"""The live page in a browser: on the real service, and on a made-up one that can say anything at any pace."""

import json
import math
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from browser import console_errors, resize, select
from following import speech
from program import ROOT
from service import SCHEMA, SOURCE_DEG, Service, eventually, noisy_card

MARKUP = "<img src=x onerror=alert(1)><b>"
PHONE, SIDEWAYS = (360, 640), (640, 320)


def needles_deg(driver):
    """Where the needles are drawn, counter-clockwise from the top."""
    tips = driver.execute_script(
        "return [...document.querySelectorAll('.needle')].map(n => n.getPointAtLength(99)).map(({x, y}) => [x, y])"
    )
    return [math.degrees(math.atan2(-x, -y)) % 360 for x, y in tips]


def texts(driver, css):
    found = driver.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", css)
    return [words.replace("\N{NO-BREAK SPACE}", " ") for words in found]


def text(driver, name):
    return texts(driver, f"#{name}")[0]


def box(driver, css):
    return driver.execute_script("return document.querySelector(arguments[0])?.getBoundingClientRect().toJSON()", css)


def track_dots(driver):
    """The x and y of each dot, for each colour."""
    paths = driver.execute_script("return [...document.querySelectorAll('#tracks path')].map(p => p.getAttribute('d'))")
    return [[tuple(map(float, dot[:-2].split(","))) for dot in path.split("M")[1:]] for path in paths]


def test_the_page_follows_the_talker_and_the_connection(driver, circle, tmp_path):
    card = noisy_card(tmp_path, card=MARKUP, source=speech(tmp_path), speed=1)
    with Service(circle, card, "--http", 0, "--offset", 90, "--clockwise", "--ignore", "100:130") as service:
        port = service.port("page")
        driver.get(f"http://127.0.0.1:{port}/")
        eventually(lambda: needles_deg(driver) == pytest.approx([90 - SOURCE_DEG], abs=1))
        assert "−90°" in texts(driver, "#dial text") and box(driver, "#ignored")["width"]
        card.at(0, "azimuth", 250)
        eventually(lambda: text(driver, "azimuth").startswith(("−159.", "−160.")))
        eventually(lambda: all(box(driver, f"#{name}")["height"] for name in ("likelihood", "faced", "tracks", "axes")))
        eventually(lambda: text(driver, "level").endswith("dBFS") and text(driver, "state") == "Locating")
        assert MARKUP in text(driver, "conditions") and not select(driver, "img, dd b")
        assert console_errors(driver) == []
    eventually(lambda: text(driver, "state") == "Connection lost")
    assert needles_deg(driver) == [] and text(driver, "azimuth") == "–"
    assert "Start it" in text(driver, "troubles")
    oldest_x = min(x for dots in track_dots(driver) for x, _ in dots)
    with Service(circle, card, "--http", port):
        eventually(lambda: text(driver, "azimuth").startswith(("249.", "250.")))
        assert "270°" in texts(driver, "#dial text")
        assert min(x for dots in track_dots(driver) for x, _ in dots) < oldest_x
        resize(driver, *PHONE)
        card.at(0, "unplug")
        eventually(lambda: text(driver, "state") == "No microphone" and "plug it in" in text(driver, "troubles"))
        assert box(driver, "#troubles")["bottom"] < PHONE[1]


def test_more_pages_than_a_browser_has_connections_all_load(driver, arc, tmp_path):
    """Frames share the six connections as tabs do, and are quicker to open."""
    with Service(arc, noisy_card(tmp_path, source=speech(tmp_path), speed=1), "--http", 0) as service:
        driver.get(f"http://127.0.0.1:{service.port('page')}/")
        add_frame = "document.body.prepend(Object.assign(document.createElement('iframe'), {src: '/'}))"
        headlines = "return Array.from(frames, frame => frame.document.getElementById('azimuth')?.textContent ?? '')"
        for _ in range(7):
            driver.execute_script(add_frame)
        eventually(lambda: [shown[:3] in ("19.", "20.") for shown in driver.execute_script(headlines)] == [True] * 7)


def source(azimuth_deg, number=1, distance_m=None, kind="speech", elevation_deg=None):
    direction = {"azimuth_deg": azimuth_deg, "azimuth_rad": 0, "sigma_deg": 1.5, "elevation_deg": elevation_deg}
    return direction | {"distance_m": distance_m, "kind": kind, "level_dbfs": -31.2, "id": number}


def talker(heard, speaking=True):
    members = "id", "azimuth_deg", "azimuth_rad", "sigma_deg", "elevation_deg"
    return {name: heard[name] for name in members} | {"speaking": speaking}


class MadeUpService(ThreadingHTTPServer):
    """Serves the page's files, and a view whose line, conditions and delay the test sets."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MadeUpHandler)
        self.conditions, self.http_status, self.delay_s = [], 200, 0
        self.say(status="silent")

    def say(self, *sources, **members):
        first = sources[0] if sources else {}
        line = {"seq": 1, "time": "2027-01-01T00:00:00.000Z", "status": "ok", "level_dbfs": -30, "fit": 1, "model": 1}
        line |= {name: first.get(name) for name in ("azimuth_deg", "azimuth_rad", "sigma_deg")}
        line |= {"speed_change_percent": None, "cue": "array", "sources": list(sources), "talker": None}
        self.line = line | members
        SCHEMA.validate(self.line)


class MadeUpHandler(SimpleHTTPRequestHandler):
    def __init__(self, *arguments):
        super().__init__(*arguments, directory=ROOT / "serve/page/assets")

    def do_GET(self):
        service = self.server
        if self.path not in ("/view", "/track"):
            return super().do_GET()
        view = {"line": service.line, "conditions": service.conditions, "likelihood": [0] * 360}
        view["frame"] = {"lowest_deg": 0, "ignored": []}
        time.sleep(service.delay_s)
        self.send_response(service.http_status)
        self.end_headers()
        self.wfile.write(json.dumps(view if self.path == "/view" else []).encode())


@pytest.fixture
def service(driver):
    with MadeUpService() as service:
        threading.Thread(target=service.serve_forever, args=[0.05]).start()
        try:
            driver.get(f"http://127.0.0.1:{service.server_port}/")
            eventually(lambda: text(driver, "state") == "Silent")
            yield service
        finally:
            service.shutdown()


def test_each_source_has_its_needle_row_track_and_place(driver, service):
    service.say(source(90, 7, distance_m=1.5), source(200, 2, kind="steady", elevation_deg=-12.3))
    eventually(lambda: needles_deg(driver) == pytest.approx([200, 90], abs=0.1))
    rows = ["200.0° ± 1.5°, 12° down, steady, −31 dBFS", "90.0° ± 1.5°, 1.5 m, speech, −31 dBFS"]
    assert texts(driver, "#sources span") == rows
    assert texts(driver, "#sources b") == texts(driver, "#marks text") == texts(driver, "#tracks text") == ["2", "7"]
    assert texts(driver, "#history-key li") == ["2steady", "7speech", "the talker"]
    assert len(track_dots(driver)) == 2
    rings = eventually(lambda: [box(driver, f"#distances circle:nth-of-type({n})") for n in (1, 2)])
    place = eventually(lambda: box(driver, ".place"))
    assert texts(driver, "#distances text") == ["1 m", "2 m", "3 m"]
    assert place["x"] + place["width"] / 2 == pytest.approx((rings[0]["x"] + rings[1]["x"]) / 2, abs=2)


def test_the_headline_is_the_talkers_through_a_pause_and_never_a_fans(driver, service):
    fan, visitor, other = source(200, 1, kind="steady"), source(40, 3, elevation_deg=21), source(300, 2)
    service.say(fan)
    eventually(lambda: needles_deg(driver))
    assert text(driver, "answer").split() == ["Nobody", "to", "face", "–"] and not select(driver, ".pointer[d]")
    service.say(other, visitor, fan, talker=talker(visitor))
    eventually(lambda: " ".join(text(driver, "answer").split()) == "3Talker, 21° up 40.0° ± 1.5°")
    service.say(fan, talker=talker(visitor, speaking=False))
    eventually(lambda: [row.endswith("in a pause") for row in texts(driver, "#sources li")] == [False, True, True])
    eventually(lambda: needles_deg(driver) == pytest.approx([200, 40], abs=0.1))  # only the talker stays for long
    assert (text(driver, "whose"), text(driver, "azimuth")) == ("3Talker, 21° up, in a pause", "40.0°")
    assert box(driver, ".pointer[d]")["x"] < box(driver, "#hub")["x"]
    service.say(status="no_mic")
    eventually(lambda: text(driver, "state") == "No microphone")
    assert needles_deg(driver) == [] and text(driver, "answer").split() == ["–"]


def test_the_console_shows_a_fault_in_the_page(driver, service):
    """Without this, an empty console would prove nothing."""
    console_errors(driver)
    driver.execute_script("document.getElementById('level').remove()")
    assert "null" in "".join(eventually(lambda: console_errors(driver)))


def test_candidates_have_numbers_and_a_key(driver, service):
    assert not box(driver, "#key-candidates")["height"]
    candidates = [{"azimuth_deg": a, "azimuth_rad": 0, "sigma_deg": 2, "probability": 0.5} for a in (30, 150)]
    service.say(status="ambiguous", candidates=candidates)
    eventually(lambda: texts(driver, "#sources span") == ["30.0° ± 2.0°, 50% likely", "150.0° ± 2.0°, 50% likely"])
    assert texts(driver, "#marks text") == ["A", "B"] and box(driver, "#key-candidates")["height"]


def test_a_source_on_the_seam_reads_as_zero_and_leaves_a_whole_track(driver, service):
    for azimuth_deg, kind in (359.97, "steady"), (0.02, "transient"):
        service.say(source(azimuth_deg, 2, kind=kind))
        eventually(lambda: kind in text(driver, "sources"))
        assert texts(driver, "#sources span")[0].startswith("0.0°")
    (dots,) = track_dots(driver)
    middle = box(driver, "#history")["height"] / 2
    assert [x for x, y in dots if y < middle] == [x for x, y in dots if y > middle]


def test_the_wrong_microphone_is_on_a_phones_first_screen(driver, service):
    resize(driver, *PHONE)
    message = f"this is '{MARKUP}'; plug that one in and name it with --mic, or calibrate with this one"
    service.conditions = [{"part": "mic", "ok": False, "message": message}]
    service.say(source(20), other_mic=True)
    eventually(lambda: texts(driver, "#state.bad") == ["Wrong microphone"])
    assert MARKUP in text(driver, "troubles") and box(driver, "#troubles")["bottom"] < 250 and not select(driver, "img")
    assert "calibrate with this one" in text(driver, "troubles")


def test_late_answers_are_not_shown_and_a_stalled_service_is_named(driver, service):
    service.say(source(20), talker=talker(source(20)))
    eventually(lambda: needles_deg(driver))
    service.delay_s = 1.7
    eventually(lambda: text(driver, "state") == "Slow connection" and not needles_deg(driver))
    service.delay_s, service.http_status = 0, 503
    eventually(lambda: text(driver, "state") == "No answers" and "restart it" in text(driver, "troubles"))
    service.http_status = 200
    eventually(lambda: text(driver, "azimuth") == "20.0°")


def test_it_fits_a_phone_either_way_up_and_with_enlarged_text(driver, service):
    service.conditions = [{"part": "calibration", "ok": True, "message": "/var/lib/pinna/" * 5}]
    visitor = source(-120.5, 123, distance_m=2, elevation_deg=30)
    service.say(visitor, source(200, 2), talker=talker(visitor))
    resize(driver, *SIDEWAYS)
    eventually(lambda: len(needles_deg(driver)) == 2)
    assert all(box(driver, css)["bottom"] <= SIDEWAYS[1] for css in ("#compass", "#answer", "#sources"))
    resize(driver, 320, 640)
    driver.execute_script("document.documentElement.style.fontSize = '200%'")
    assert driver.execute_script("return document.documentElement.scrollWidth") <= 320

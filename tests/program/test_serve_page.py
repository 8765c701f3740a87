"""The live page's server, over plain HTTP."""

import http.client
import json
import resource
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from following import speech
from service import SCHEMA, SOURCE_DEG, Service, eventually, noisy_card


def fetch(port, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=8)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def view(port):
    return json.loads(fetch(port, "/view")[1])


def test_latest_and_health_follow_the_service(arc, tmp_path):
    card = noisy_card(tmp_path)
    with Service(arc, card, "--http", 0) as service:
        port = service.port("page")
        service.until(status="ok")
        latest = json.loads(eventually(lambda: '"ok"' in (body := fetch(port, "/latest")[1]) and body))
        SCHEMA.validate(latest)
        assert latest == (service.lines[-1] if service.lines[-1]["seq"] == latest["seq"] else service.until(**latest))
        assert eventually(lambda: fetch(port, "/health")[0] == 200)
        assert all(abs(azimuth - SOURCE_DEG) < 1 for _, azimuth, *_ in json.loads(fetch(port, "/track")[1]))
        card.at(0, "unplug")
        service.until(status="no_mic")
        code, body = fetch(port, "/health")
        assert code == 503 and [c["part"] for c in json.loads(body)["conditions"] if not c["ok"]] == ["mic"]


def test_it_is_read_only_and_answers_only_to_its_own_names(arc, tmp_path):
    with Service(arc, noisy_card(tmp_path), "--http", 0, "--http-name", "ear.lab") as service:
        port = service.port("page")
        for name in ("localhost", f"ear.lab:{port}", socket.gethostname()):
            assert fetch(port, "/", Host=name)[0] == 200
        for path in ("/", "/latest", "/health", "/view", "/track"):
            assert fetch(port, path, Host=f"rebound.example:{port}")[0] == 403
        assert fetch(port, "/", "HEAD") == (200, "")
        assert fetch(port, "/latest", "POST")[0] == 405
        assert fetch(port, "/../page.js")[0] == 404
        with socket.create_connection(("127.0.0.1", port)) as garbled:
            garbled.sendall(b"\x00\xff nonsense\r\n\r\n")
        assert fetch(port, "/page.js")[0] == 200


def test_the_view_has_the_models_range_and_the_ignored_sectors(arc, tmp_path):
    with Service(arc, noisy_card(tmp_path), "--http", 0, "--ignore", "10:30") as service:
        service.until(seq=20)
        shown = view(service.port("page"))
    assert shown["frame"] == {"lowest_deg": -150, "ignored": [[10, 20]]}  # opposite the arc's middle
    assert not any(shown["likelihood"])


def test_the_ring_peaks_at_the_source_in_the_robots_frame_and_stops_at_an_ignored_sector(arc, tmp_path):
    arguments = "--http", 0, "--offset", 90, "--clockwise", "--ignore", "72:99"
    with Service(arc, noisy_card(tmp_path), *arguments) as service:
        service.until(status="ok", seq=10)
        likelihood = view(service.port("page"))["likelihood"]
    assert likelihood[90 - SOURCE_DEG] == 100 and likelihood[68] > 30 and not any(likelihood[72:])


def test_the_track_has_the_talker_through_a_pause(arc, tmp_path):
    card = noisy_card(tmp_path, source=speech(tmp_path)).at(3, "gain", 0)
    with Service(arc, card, "--http", 0) as service:
        service.until(seq=60)
        rows = json.loads(fetch(service.port("page"), "/track")[1])
    newest_s = {kind: age_s for age_s, *_, kind in rows}
    assert newest_s["talker"] < newest_s["speech"] and rows[-1][1:3] == [pytest.approx(SOURCE_DEG, abs=1), 1]


def test_a_viewer_keeps_its_connection_and_idle_ones_give_way(arc, tmp_path):
    with ExitStack() as stack, Service(arc, noisy_card(tmp_path), "--http", 0) as service:
        service.until(seq=1)
        port = service.port("page")
        viewer = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port)))
        for body in None, "a body that nobody wants", None:
            viewer.request("GET", "/view", body)
            response = viewer.getresponse()
            assert not response.will_close and json.load(response)["line"]["seq"]
        for _ in range(300):
            stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        assert view(port)["line"]["seq"]  # sooner than the 10 s after which they would time out


def main_thread_ticks(process):
    return sum(map(int, Path(f"/proc/{process.pid}/task/{process.pid}/stat").read_text().split()[13:15]))


def test_clients_leave_descriptors_for_health_and_the_microphone(arc, tmp_path):
    card = noisy_card(tmp_path)
    with ExitStack() as stack, Service(arc, card, "--http", 0, "--listen", 0, "--stdout") as service:
        service.until(status="ok")
        resource.prlimit(service.process.pid, resource.RLIMIT_NOFILE, (48, 48))
        for part in ["listen"] * 60 + ["page"] * 60:
            stack.enter_context(socket.create_connection(("127.0.0.1", service.port(part))))
        eventually(lambda: "the limit on open files" in fetch(service.port("page"), "/health")[1])
        card.at(0, "unplug")
        service.until(status="no_mic")
        card.at(0, "plug")
        service.until(status="ok")


def test_without_any_descriptor_it_waits_and_does_not_spin(arc, tmp_path):
    with Service(arc, noisy_card(tmp_path, speed=1), "--http", 0) as service:
        service.until(seq=1)
        limits = resource.prlimit(service.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(service.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        with socket.create_connection(("127.0.0.1", service.port("page"))) as waiting:
            waiting.sendall(b"GET /latest HTTP/1.0\r\n\r\n")
            ticks = main_thread_ticks(service.process)
            service.until(seq=len(service.printed.splitlines()) + 20)
            assert main_thread_ticks(service.process) - ticks < 10  # of the 200 that two seconds have
            resource.prlimit(service.process.pid, resource.RLIMIT_NOFILE, limits)
            assert b" 200 " in waiting.recv(100)

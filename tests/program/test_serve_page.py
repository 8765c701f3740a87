"""The live page's server, over plain HTTP."""

import http.client
import json
import resource
import socket
from contextlib import ExitStack, closing
from pathlib import Path

from service import SCHEMA, SOURCE_DEG, Service, eventually, noisy_card


def fetch(port, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=8)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def events(stack, port, path="/events"):
    connection = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port)))
    connection.request("GET", path)
    return stack.enter_context(connection.getresponse())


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
        for path in ("/", "/latest", "/health", "/events", "/track"):
            assert fetch(port, path, Host=f"rebound.example:{port}")[0] == 403
        assert fetch(port, "/", "HEAD") == (200, "")
        assert fetch(port, "/latest", "POST")[0] == 405
        assert fetch(port, "/../page.js")[0] == 404
        with socket.create_connection(("127.0.0.1", port)) as garbled:
            garbled.sendall(b"\x00\xff nonsense\r\n\r\n")
        assert fetch(port, "/page.js")[0] == 200


def test_a_slow_viewer_gets_one_event_a_second_with_the_models_range(arc, tmp_path):
    with ExitStack() as stack, Service(arc, noisy_card(tmp_path), "--http", 0, "--ignore", "350:20") as service:
        viewer = events(stack, service.port("page"), "/events?slow")
        first, _, second = (viewer.readline().removeprefix(b"data: ") for _ in range(3))
    assert json.loads(second)["clock_s"] - json.loads(first)["clock_s"] > 0.9
    assert json.loads(second)["frame"] == {"lowest_deg": -150, "ignored": [[350, 30]]}  # opposite the arc's middle


def test_idle_connections_give_way_to_health_and_spare_the_viewers(arc, tmp_path):
    with ExitStack() as stack, Service(arc, noisy_card(tmp_path), "--http", 0) as service:
        port = service.port("page")
        viewer = events(stack, port)
        for _ in range(300):
            stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        seq = json.loads(fetch(port, "/health")[1])["seq"]  # sooner than the 10 s after which they would time out
        while json.loads(viewer.readline().removeprefix(b"data: "))["line"]["seq"] < seq + 5:
            viewer.readline()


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


def test_viewers_are_limited_and_their_places_come_free(arc, tmp_path):
    arguments = "--http", 0, "--offset", 90, "--clockwise"
    with ExitStack() as lasting, Service(arc, noisy_card(tmp_path), *arguments) as service:
        port = service.port("page")
        service.until(status="ok", seq=10)
        viewer = events(lasting, port)  # still open when the service stops
        event = json.loads(viewer.readline().removeprefix(b"data: "))
        assert event["likelihood"][90 - SOURCE_DEG] == 100 and event["likelihood"][90 + SOURCE_DEG] < 50
        with ExitStack() as passing:
            assert [events(passing, port).status for _ in range(32)] == [200] * 31 + [503]
            assert fetch(port, "/")[0] == 200
        eventually(lambda: events(lasting, port).status == 200)

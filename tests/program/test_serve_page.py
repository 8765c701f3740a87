"""The live page's server, over plain HTTP."""

import http.client
import json
import socket
from contextlib import ExitStack, closing

from service import SCHEMA, SOURCE_DEG, Service, eventually, noisy_card


def fetch(port, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def events(stack, port):
    connection = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port)))
    connection.request("GET", "/events")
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
        assert all(abs(azimuth - SOURCE_DEG) < 1 for _, azimuth in json.loads(fetch(port, "/track")[1]))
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

"""Lines through TCP, Unix and UDP sockets."""

import json
import socket
import sys
from contextlib import ExitStack

import pytest

from following import speech
from program import ROOT, pinna
from service import SOURCE_DEG, FedCard, Running, Service, noisy_card, unbroken


def connect(address):
    if isinstance(address, int):
        return socket.create_connection(("127.0.0.1", address))
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(address))
    return client


def read_lines(client, count):
    with client.makefile() as stream:
        return [json.loads(stream.readline()) for _ in range(count)]


def test_all_outputs_give_the_same_lines_at_once(arc, tmp_path):
    path = tmp_path / "lines.sock"
    with ExitStack() as stack:
        receivers = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(2)]
        for receiver in receivers:
            receiver.bind(("127.0.0.1", 0))
        first, second = (receiver.getsockname()[1] for receiver in receivers)
        outputs = ["--stdout", "--listen", 0, "--listen", path, "--udp", first, "--udp", f"localhost:{second}"]
        service = stack.enter_context(Service(arc, noisy_card(tmp_path), *outputs))
        clients = [stack.enter_context(connect(address)) for address in (service.port("listen"), path)]
        clients[0].sendall(b"quit\n" * 100)  # clients can only read
        heard = [read_lines(client, 10) for client in clients]
        heard += [[json.loads(receiver.recv(2000)) for _ in range(10)] for receiver in receivers]
        service.until(seq=max(lines[-1]["seq"] for lines in heard))
    for lines in heard:
        assert unbroken(lines) and lines == [service.lines[line["seq"] - 1] for line in lines]
    assert not path.exists()


def test_a_client_that_never_reads_costs_a_hundred_others_no_line(arc, tmp_path):
    path, card = tmp_path / "lines.sock", FedCard(tmp_path)
    with Service(arc, card, "--listen", path) as service, card.feeding() as feed, ExitStack() as stack:
        deaf = stack.enter_context(connect(path))
        streams = [stack.enter_context(stack.enter_context(connect(path)).makefile()) for _ in range(100)]
        feed(2)
        for seq in range(1, 201):
            feed(1)
            assert all(stream.readline().startswith(f'{{"seq":{seq},') for stream in streams)
        deaf.setblocking(False)
        backlog = [json.loads(line) for line in deaf.recv(1 << 20).splitlines()]
    assert backlog[0]["seq"] == 1 and len(backlog) < 200 and service.printed == ""


def test_a_socket_file_is_replaced_only_if_it_is_abandoned(arc, tmp_path):
    path, notes = tmp_path / "lines.sock", tmp_path / "notes.txt"
    with socket.socket(socket.AF_UNIX) as crashed:
        crashed.bind(str(path))
    notes.write_text("mine")
    with Service(arc, noisy_card(tmp_path), "--listen", path, "--listen", 0) as service:
        for taken in (path, notes, service.port("listen")):
            assert "Address already in use" in pinna("serve", "--db", arc, "--listen", taken, status=1).stderr
        with connect(path) as client:
            assert read_lines(client, 1)
    assert notes.read_text() == "mine"


def test_the_manuals_client_turns_only_to_a_talker_and_outlives_a_restart(arc, tmp_path):
    with ExitStack() as stack:
        with Service(arc, noisy_card(tmp_path, source=speech(tmp_path)), "--listen", 0) as service:
            port = service.port("listen")
            command = sys.executable, ROOT / "docs/client.py", "127.0.0.1", port
            client = stack.enter_context(Running(tmp_path / "client", *command, status=None))
            while not (line := client.read_line()).startswith("turn to"):
                pass
            assert float(line.split()[2]) == pytest.approx(SOURCE_DEG, abs=1)
        with Service(arc, noisy_card(tmp_path), "--listen", port):
            while client.read_line() != "stay (ok)":
                pass

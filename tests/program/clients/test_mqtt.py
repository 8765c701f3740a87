"""Lines through a real mosquitto broker on loopback."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

from service import SCHEMA, Running, Service, free_port, noisy_card

MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")


def broker(folder, port, *settings):
    config = folder / "mosquitto.conf"
    config.write_text("\n".join([f"user {getpass.getuser()}", f"listener {port} 127.0.0.1", *settings, ""]))
    running = Running(folder / "broker", MOSQUITTO, "-c", config)
    running.logged("running")
    return running


def subscriber(folder, port, topic, *arguments):
    command = "mosquitto_sub", "-h", "localhost", "-p", port, "-t", topic, *arguments
    return Running(folder / topic, *command, status=None)


def first_message(*arguments):
    with subscriber(*arguments) as running:
        return running.read_line()


def test_it_waits_for_the_broker_and_follows_it_through_a_restart(arc, tmp_path):
    port, card = free_port(), noisy_card(tmp_path)
    with Service(arc, card, "--mqtt", f"127.0.0.1:{port}", "--mqtt-topic", "lab/ear", "--stdout") as service:
        service.logged("^mqtt: .*Connection refused")
        for _ in range(2):
            missed = service.until(seq=len(service.lines) + 5)["seq"]
            with broker(tmp_path, port, "allow_anonymous true"):
                line = json.loads(first_message(tmp_path, port, "lab/ear/azimuth"))
                SCHEMA.validate(line)
                assert line["seq"] > missed and line == service.until(seq=line["seq"])
                assert first_message(tmp_path, port, "lab/ear/status", "-F", "%r %p") == "1 online"
        service.logged("(?s)mqtt: connected.*mqtt: port .*mqtt: connected")


@pytest.mark.parametrize("ending, exit_status", [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_the_retained_status_follows_the_service_to_its_end(arc, tmp_path, ending, exit_status):
    port, card = free_port(), noisy_card(tmp_path)
    with broker(tmp_path, port, "allow_anonymous true"), subscriber(tmp_path, port, "pinna/status") as status:
        with Service(arc, card, "--mqtt", port, status=exit_status) as service:
            assert status.read_line() == "online"
            card.at(0, "unplug")
            assert status.read_line() == "no_mic"
            service.process.send_signal(ending)
            assert status.read_line() == "offline"
        assert first_message(tmp_path / "later", port, "pinna/status") == "offline"


def certificate(folder, name):
    key, public = folder / f"{name}.key", folder / f"{name}.crt"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost".split()
    subprocess.run([*request, "-keyout", key, "-out", public], check=True, capture_output=True)
    return key, public


def test_tls_and_a_password_are_checked_both_ways(arc, tmp_path):
    port, card = free_port(), noisy_card(tmp_path)
    (key, ours), (_, strangers) = certificate(tmp_path, "ours"), certificate(tmp_path, "strangers")
    users, right, wrong = tmp_path / "users", tmp_path / "right", tmp_path / "wrong"
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "ear", "open sesame"], check=True)
    right.write_bytes(b"open sesame\r\n")
    wrong.write_text("open barley")

    def serve(host, password, *trust, **options):
        login = "--mqtt-user=ear", "--mqtt-password-file", password
        return Service(arc, card, "--mqtt", f"{host}:{port}", *login, *trust, **options)

    settings = f"password_file {users}", f"certfile {ours}", f"keyfile {key}"
    with broker(tmp_path, port, *settings):
        for arguments, words in [
            (("localhost", wrong, "--mqtt-ca", ours), "not authorised"),
            (("localhost", right, "--mqtt-ca", strangers), "certificate verify failed"),
            (("localhost", right, "--mqtt-tls"), "certificate verify failed"),
            (("127.0.0.1", right, "--mqtt-ca", ours), "host name verification failed"),
            (("localhost", right, "--mqtt-ca", ours), "connected"),
        ]:
            with serve(*arguments) as service:
                assert words in service.logged("^mqtt: .*\n")[0]
    with serve("localhost", right, "--mqtt-tls", env={"SSL_CERT_FILE": str(ours)}):
        for _ in range(2):
            with broker(tmp_path, port, *settings):
                login = "--cafile", ours, "-u", "ear", "-P", "open sesame"
                SCHEMA.validate(json.loads(first_message(tmp_path, port, "pinna/azimuth", *login)))


@pytest.mark.parametrize("queue_is_full", [False, True])
@pytest.mark.parametrize("security", [[], ["--mqtt-tls"]])
def test_a_broker_that_never_answers_holds_up_neither_lines_nor_the_end(arc, tmp_path, queue_is_full, security):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as mute, socket.socket() as first_in_queue:
        if queue_is_full:  # so that pinna's connect() hangs
            first_in_queue.connect(mute.getsockname())
        with Service(arc, noisy_card(tmp_path), "--stdout", "--mqtt", mute.getsockname()[1], *security) as service:
            service.until(seq=10)
            service.process.terminate()
            service.process.wait(timeout=60)  # connect() alone gives up after two minutes

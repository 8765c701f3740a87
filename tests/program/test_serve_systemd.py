"""The units, and the service's side of systemd's protocols. No service manager runs."""

import json
import os
import re
import socket
import subprocess
import urllib.error
import urllib.request

import pytest

from program import PINNA, ROOT, pinna
from service import FedCard, Service, free_port, noisy_card

UNITS = ["pinna-locate.service", "pinna-locate.socket", "pinna-acquire.service"]
CONFIG = ROOT / "systemd/pinna.conf"


@pytest.fixture
def manager(tmp_path):
    """The socket on which systemd would hear from the service."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        inbox.bind(str(tmp_path / "notify"))
        yield inbox


def messages_until(manager, words):
    messages = [manager.recv(4096).decode()]
    while words not in messages[-1]:
        messages.append(manager.recv(4096).decode())
    return messages


def analyse(*arguments):
    return subprocess.run(["systemd-analyze", *map(str, arguments)], capture_output=True, text=True)


def test_the_units_verify_and_are_confined(tmp_path):
    for unit in UNITS:
        (tmp_path / unit).write_text((ROOT / "systemd" / unit).read_text().replace("/usr/bin/pinna", str(PINNA)))
    verdict = analyse("verify", "--recursive-errors=no", "--man=no", *(tmp_path / unit for unit in UNITS))
    assert verdict.returncode == 0, verdict.stderr
    for service in tmp_path.glob("*.service"):
        assessment = analyse("security", "--offline=true", service).stdout
        assert float(re.search(r"exposure level .*: ([\d.]+)", assessment)[1]) <= 2.5


def settings_of(unit):
    return re.findall(r"^(\w+)=(.*)", (ROOT / "systemd" / unit).read_text(), re.MULTILINE)


def test_starting_the_locator_neither_ends_a_sweep_nor_takes_its_microphone():
    service, listener, sweep = map(settings_of, UNITS)
    assert "Conflicts" not in dict(service + listener + sweep)
    for unit in service, listener:
        assert ("ConditionPathExists", f"!/run/{dict(sweep)['RuntimeDirectory']}") in unit
    assert ("PartOf", "pinna-locate.service") in listener


def test_the_services_user_may_open_cards_and_ports_outside_the_units_too(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/group").write_text("audio:x:29:\ndialout:x:20:\n")
    command = "systemd-sysusers", f"--root={tmp_path}", "-"
    subprocess.run(command, input=(ROOT / "systemd/pinna.sysusers").read_bytes(), check=True)
    assert (tmp_path / "etc/group").read_text().startswith("audio:x:29:pinna\ndialout:x:20:pinna\n")


@pytest.mark.parametrize("command", ["serve", "acquire", "train"])
def test_every_example_in_the_configuration_is_a_valid_setting(tmp_path, command):
    config = tmp_path / "pinna.conf"
    config.write_text(re.sub(r"^#(?=\w)", "", CONFIG.read_text(), flags=re.MULTILINE) + "\nlast = line\n")
    assert "'last' is not an option" in pinna(command, "--config", config, status=2).stderr


def test_sockets_from_the_manager_replace_standard_output(arc, tmp_path):
    port, path, card = free_port(), tmp_path / "locate.sock", noisy_card(tmp_path)
    passed_on = [f"--setenv={name}" for name in card.env if re.match("ALSA|PINNA|OPENBLAS|.*SAN_", name)]
    launcher = "systemd-socket-activate", "-l", f"127.0.0.1:{port}", "-l", path, *passed_on
    with Service(arc, card, launcher=launcher) as service, socket.socket(socket.AF_UNIX) as local:
        service.logged("Listening on .*locate.sock")
        with socket.create_connection(("127.0.0.1", port)) as first, first.makefile() as stream:
            assert json.loads(stream.readline())["seq"] == 1
        local.connect(str(path))
        assert local.recv(7) == b'{"seq":'
    assert path.exists() and service.printed == ""


def test_readiness_status_and_watchdog_reach_the_manager_even_without_a_microphone(arc, tmp_path, manager):
    card = noisy_card(tmp_path).at(0, "unplug")
    with Service(arc, card, env={"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "400000"}) as service:
        assert messages_until(manager, "READY=1")[0].startswith("STATUS=mic: microphone 'mic'")
        for _ in range(3):
            messages_until(manager, "WATCHDOG=1")
        card.at(0, "plug")
        assert messages_until(manager, "Hz")[-1] == "STATUS=model: number 1 | mic: Simulated microphone, 16000 Hz"
        service.process.terminate()
        messages_until(manager, "STOPPING=1")


def health(port):
    try:
        return json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}/health"))
    except urllib.error.HTTPError as refusal:
        return json.load(refusal)


def test_the_watchdog_starves_when_the_audio_thread_hangs(arc, tmp_path, manager):
    card, env = FedCard(tmp_path), {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "1000"}
    with Service(arc, card, "--http", 0, env=env, status=None) as service:
        with card.feeding() as feed:
            feed(4)
            port = service.port("page")
            service.while_alive(lambda: (state := health(port))["status"] == "stalled" and state["seq"] >= 3)
            manager.setblocking(False)
            feeds = []
            with pytest.raises(BlockingIOError):
                while True:
                    feeds.append(manager.recv(4096))
            assert 1 <= feeds.count(b"WATCHDOG=1") <= 4  # at most one a line, though thousands fell due
            service.process.kill()


def test_training_shows_its_progress_in_the_status(arc, tmp_path, manager):
    store = tmp_path / "pinna.db"
    store.write_bytes(arc.read_bytes())
    env = os.environ | {"NOTIFY_SOCKET": manager.getsockname()}
    with subprocess.Popen([PINNA, "train", "--db", store], env=env, stderr=subprocess.PIPE, text=True) as training:
        status = manager.recv(4096).decode()
        manager.close()
        assert status.startswith("STATUS=") and status[7:].split(":")[0] in training.stderr.read()

"""A microphone behind a real PulseAudio, which has no card: its inputs and outputs are all null devices."""

import os
import shutil
import subprocess

import pytest

from program import pinna
from service import SERVE, Running


@pytest.fixture
def env(tmp_path_factory):
    """That of a program which reaches a private server, with a loudspeaker and no microphone."""
    folder = tmp_path_factory.mktemp("pulse")
    (folder / "asound.conf").write_text("pcm.default.type pulse\nctl.default.type pulse\n")
    env = os.environ | {"PULSE_SERVER": f"unix:{folder}/socket", "ALSA_CONFIG_PATH": str(folder / "asound.conf")}
    env |= {name: str(folder) for name in ("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME")}
    env |= {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}  # libpulse keeps what it has allocated
    modules = f"module-native-protocol-unix socket={folder}/socket", "module-null-sink"
    command = "pulseaudio", "-n", "--exit-idle-time=-1", *(f"--load={module}" for module in modules)
    with Running(folder, *command, env=env, status=None) as server:
        server.while_alive(lambda: subprocess.run(["pactl", "info"], env=env, capture_output=True).returncode == 0)
        yield env


def test_the_loudspeakers_monitor_is_no_microphone(env, tmp_path):
    assert "PulseAudio has no microphone" in pinna("doctor", env=env, status=1).stdout
    sweep = "acquire", "--db", tmp_path / "s.db", "--turntable", "manual"
    assert "PulseAudio has no microphone" in pinna(*sweep, input="0\n", env=env, status=1).stderr


def test_serve_names_the_microphone_and_notices_when_the_monitor_takes_its_place(env, arc, tmp_path):
    def pactl(*arguments):
        return subprocess.check_output(["pactl", *arguments], env=env, text=True).strip()

    with Running(tmp_path, SERVE, "serve", "--db", arc, env=env) as service:
        service.logged("^mic: .*PulseAudio has no microphone")
        module = pactl("load-module", "module-null-source", "source_name=ear", "description=Ear", "channels=2")
        pactl("set-default-source", "ear")
        service.logged("^mic: Ear")
        assert " 2ch " in pactl("list", "short", "source-outputs")
        pactl("unload-module", module)
        service.logged("no longer records 'Ear'.*\n(.*\n)*mic: .*PulseAudio has no microphone")


@pytest.mark.parametrize("last_two, remixed", [("rear-left,rear-right", False), ("front-center,lfe", True)])
def test_a_server_that_remixes_is_noticed(env, last_two, remixed):
    source = "module-null-source", "source_name=ear", "channels=4", f"channel_map=front-left,front-right,{last_two}"
    subprocess.check_output(["pactl", "load-module", *source], env=env)
    subprocess.check_output(["pactl", "set-default-source", "ear"], env=env)
    found = pinna("doctor", "--speaker", "absent", env=env, status=1).stdout
    assert "with 4 channels" in found and ("PulseAudio remixes the channels" in found) == remixed


def test_lines_go_on_while_pactl_is_slow(env, arc, tmp_path):
    """This pactl gives no answer until more lines have come."""
    subprocess.check_output(["pactl", "load-module", "module-null-source", "source_name=ear"], env=env)
    subprocess.check_output(["pactl", "set-default-source", "ear"], env=env)
    lines = "$(wc -l <stdout)"
    waiting = f'before={lines}; while [ {lines} -lt $((before + 3)) ]; do sleep 0.05; done; touch waited'
    script = f'#!/bin/sh\nif [ -e slow ]; then {waiting}; fi\nexec {shutil.which("pactl")} "$@"\n'
    (tmp_path / "pactl").write_text(script)
    (tmp_path / "pactl").chmod(0o755)
    env |= {"PATH": f"{tmp_path}:{env['PATH']}"}
    with Running(tmp_path, SERVE, "serve", "--db", arc, env=env, cwd=tmp_path) as service:
        service.logged("^mic: Null Input")
        (tmp_path / "slow").touch()
        service.while_alive((tmp_path / "waited").exists)

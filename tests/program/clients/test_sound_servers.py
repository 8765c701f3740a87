"""The manual's "pinna" microphone, in a PipeWire and a PulseAudio of the test's own, without any sound card."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack

import numpy as np
import pytest
import soundfile as sf
from scipy.signal import correlate, resample_poly

from mixtures import RATE, decibels, mixture
from program import BUILD, ROOT

SERVER_RATE = 48000
PIPEWIRE = """
context.properties = { core.daemon = true, core.name = pipewire-0, support.dbus = false, default.clock.rate = 48000
    default.clock.quantum = 4096, default.clock.min-quantum = 4096, default.clock.max-quantum = 4096 }
context.spa-libs = { audio.convert.* = audioconvert/libspa-audioconvert, support.* = support/libspa-support }
context.modules = [ %s ]
context.objects = [
    { factory = spa-node-factory, args = { factory.name = support.node.driver, node.name = clock
        priority.driver = 1 } }
    { factory = adapter, args = { factory.name = support.null-audio-sink, node.name = room, priority.session = 2000
        media.class = Audio/Source/Virtual, audio.position = [ MONO ] } }
]
"""
MODULES = "protocol-native metadata spa-node-factory client-node access adapter link-factory session-manager"


class Desktop(ExitStack):
    """Programs that find only each other's sockets."""

    def __init__(self, home):
        super().__init__()
        self.home = home
        nowhere = f"unix:path={home}/no-bus"
        sockets = self.enter_context(tempfile.TemporaryDirectory())  # whose paths must be short
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "XDG_RUNTIME_DIR": sockets,
                    "DBUS_SESSION_BUS_ADDRESS": nowhere, "DBUS_SYSTEM_BUS_ADDRESS": nowhere,
                    "PULSE_SERVER": f"unix:{sockets}/pulse/native", "LADSPA_PATH": str(BUILD)}

    def start(self, command):
        process = self.enter_context(subprocess.Popen(command.split(), env=self.env, cwd=self.home))
        self.callback(process.terminate)
        return process

    def insist(self, command):
        """Repeats a command until what it needs has come up."""
        deadline = time.monotonic() + 30
        while (done := subprocess.run(["sh", "-c", command], env=self.env, capture_output=True)).returncode:
            assert time.monotonic() < deadline, (command, done.stderr)
            time.sleep(0.05)


@pytest.fixture
def case(tmp_path):
    case = mixture("keyboard", 3)
    sf.write(tmp_path / "in.wav", np.pad(resample_poly(case.noisy, SERVER_RATE, RATE), SERVER_RATE), SERVER_RATE)
    return case


def assert_cleaned(case, path):
    heard = resample_poly(sf.read(path)[0], RATE, SERVER_RATE)
    heard = heard[np.argmax(correlate(heard, case.clean, "valid")):][:len(case.clean)]
    assert case.transient_gain_db(heard) > 3 and decibels(case.clean, heard - case.clean) > 5


def test_pipewire(case, tmp_path):
    settings = tmp_path / ".config/pipewire"
    (settings / "pipewire.conf.d").mkdir(parents=True)
    modules = " ".join(f"{{ name = libpipewire-module-{name} }}" for name in MODULES.split())
    (settings / "pipewire.conf").write_text(PIPEWIRE % modules)
    shipped = (ROOT / "plugin/pinna-microphone.conf").read_text()
    (settings / "pipewire.conf.d/pinna-microphone.conf").write_text(shipped.replace("/usr/lib/ladspa", str(BUILD)))
    scripts = tmp_path / ".config/wireplumber/main.lua.d"
    scripts.mkdir(parents=True)
    (scripts / "90-enable-all.lua").write_text('load_module("metadata")\ndevice_defaults.enable()\n')  # no devices
    with Desktop(tmp_path) as desktop:
        desktop.start("pipewire")
        desktop.insist("pw-cli info 0")
        desktop.start("wireplumber -c main.conf")
        desktop.start("wireplumber -c policy.conf")
        desktop.insist("pw-link -l | grep -q pinna.input")
        desktop.insist("""pw-metadata 0 default.configured.audio.source '{"name":"pinna"}' Spa:String:JSON""")
        desktop.insist("pw-metadata 0 default.audio.source | grep -q pinna")  # which must not make it listen to itself
        desktop.start("pw-record --channels 1 --rate 48000 out.wav")
        desktop.insist("pw-link -l | grep -q pw-record")
        player = desktop.start("pw-play --target 0 in.wav")
        desktop.insist("pw-link pw-play:output_MONO room:input_MONO")
        assert player.wait(60) == 0
    assert_cleaned(case, tmp_path / "out.wav")


def test_pulseaudio(case, tmp_path):
    recipe = re.search(r"## PulseAudio\n.*?\n\n(    .*?)\n\n", (ROOT / "docs/suppress.md").read_text(), re.S)[1]
    (tmp_path / "server.pa").write_text("load-module module-native-protocol-unix\n"
                                        "load-module module-null-sink sink_name=room rate=48000 channels=1\n"
                                        "set-default-source room.monitor\n")
    with Desktop(tmp_path) as desktop:
        desktop.start("pulseaudio -n -F server.pa --exit-idle-time=-1 --realtime=no --high-priority=no")
        desktop.insist("pactl list short sources | grep -q room")
        subprocess.run(["sh", "-e", "-c", recipe], env=desktop.env, check=True)
        desktop.start("parecord --device pinna --channels 1 --rate 48000 --latency-msec 100 out.wav")
        desktop.insist("pactl list source-outputs | grep -q parecord")
        assert desktop.start("paplay --device room in.wav").wait(60) == 0
    assert_cleaned(case, tmp_path / "out.wav")

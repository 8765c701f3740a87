import pytest
from card import BOARDS, Card
from controller import Controller
from program import BUILD, json_lines, pinna
from rig import QUICK
from simulated import BOARD


def findings(card, *arguments, status=0):
    lines = json_lines("doctor", "--json", *QUICK, *arguments, env=card.env, status=status)
    return [f"{line['status']} {line['subject']}: {line['finding']}" for line in lines]


def test_a_sound_rig(tmp_path):
    card = Card(BUILD, tmp_path, format="S24_3LE", rate=48000, channels=2)
    card.gain_control.touch()
    with Controller(card) as controller:
        found = findings(card, "--turntable", controller.spec, "--db", tmp_path / "s.db")
    assert all(finding.startswith("ok") for finding in found)
    assert found[0] == "ok card: --mic hw:CARD=Room is Simulated card: S24_3LE, 48000 Hz, 2 channels"
    for words in "was on", "background: -64 dBFS", "heard at -26 dBFS, 38 dB above", "Grbl 1.1h answers", "MB are":
        assert any(words in finding for finding in found), words
    assert controller.moves == 0 and not (tmp_path / "s.db").exists()


@pytest.mark.parametrize(
    "settings, gain, arguments, start",
    [
        ({}, 0, [], "problem probe: the probe was not heard; check"),
        ({}, 0.15, [], "warning probe: heard at -4"),
        ({}, 15, [], "problem probe: the microphone clips; lower"),
        ({"channels": 2}, 1, ["--channel", 1], "problem background: digital silence"),
        ({"busy": 1}, 1, [], "problem microphone: microphone 'mic': in use by another program"),
        ({"format": "U8"}, 1, [], "problem microphone: microphone 'mic': offers none of the formats"),
        ({}, 1, ["--mic", "hw:1"], "warning microphone: card numbers change at boot"),
        ({}, 1, ["--turntable", "gcode:absent"], "problem turntable: turntable gcode:absent: cannot be opened"),
        ({}, 1, ["--turntable", "command:./turn --fast"], "problem turntable: turntable command:./turn --fast: cannot"),
        ({}, 1, ["--db", "absent/s.db"], "problem disk: the folder of absent/s.db"),
    ],
)
def test_findings(tmp_path, settings, gain, arguments, start):
    card = Card(BUILD, tmp_path, **settings).at(0, "gain", gain)
    found = findings(card, *arguments, status=int(start.startswith("problem")))
    assert any(finding.startswith(start) for finding in found), found


@pytest.mark.parametrize("marlin", [False, True])
def test_coarse_steps_and_a_capped_speed(tmp_path, marlin):
    card = Card(BUILD, tmp_path)
    with Controller(card, marlin=marlin, settings={100: 1, 110: 300}) as controller:
        found = "\n".join(findings(card, "--turntable", controller.spec, "--units-per-degree", -2))
    assert "warning turntable: a motor step is 0.50 degrees" in found and "at 2.5 degrees a second" in found


def test_an_hdmi_output_is_reached_through_its_cards_default(tmp_path):
    card = Card(BUILD, tmp_path, format="IEC958_SUBFRAME_LE")  # of hw:CARD=Room; the microphone below is another
    with open(card.env["ALSA_CONFIG_PATH"], "a") as config:
        config.write('pcm.mic.format "S16_LE"\n')
        config.write('pcm.sysdefault { @args.0 CARD @args.CARD.type string type empty slave.pcm speaker }\n')
    assert "heard at -26 dBFS" in "\n".join(findings(card, "--speaker", "hw:CARD=Room"))


@pytest.mark.parametrize(
    "wiring, arguments, finding",
    [
        ("00", [], "channel 0 of 2; left out: 1 (a copy)"),
        ("m0123p", [], "channels 0-4 of 6; left out: 5 (the playback)"),
        ("01qq", [], "channels 0-1 of 4; left out: 2-3 (the playback)"),
        ("h01-", [], "channels 1-2 of 4; left out: 0,3 (no sound of the probe)"),
        ("m0123p", ["--channel", "1,3-4"], "channels 1,3-4 of 6"),
    ],
)
def test_the_channels_that_a_sweep_would_record(tmp_path, wiring, arguments, finding):
    card = Card(BUILD, tmp_path, **BOARD, wiring=wiring, format="S32_LE", rate=48000)
    assert f"ok channels: a sweep would record {finding}" in findings(card, *arguments)


@pytest.mark.parametrize(
    "name, changes, finding",
    [
        ("respeaker-usb", {}, "ok board: hw:CARD=Room is the ReSpeaker USB Mic Array"),
        ("respeaker-usb", {"card": "Renamed by its firmware"}, "--array respeaker-usb"),
        ("respeaker-usb", {"busy": 1}, "--array respeaker-usb"),
        ("respeaker-usb", {"wiring": "m"}, "gives 1 channel, not 6: its firmware gives only processed sound; install"),
        ("respeaker-xvf3800", {"wiring": "mm"}, "warning board: the ReSpeaker XVF3800 gives 2 channels, not 6: its"),
        ("uma-8", {"card": "Other firmware", "usb_id": "2752:001c", "wiring": "mm"}, "miniDSP's raw firmware"),
        ("respeaker-4-linear", {}, "may instead be the ReSpeaker 4-Mic Linear Array Kit"),
    ],
)
def test_a_known_board_is_named(tmp_path, name, changes, finding):
    card = Card(BUILD, tmp_path, **BOARDS[name] | changes)
    assert finding in "\n".join(findings(card, "--speaker", "absent", status=1))


def test_a_board_without_raw_channels_is_named(tmp_path):
    card = Card(BUILD, tmp_path, card="ReSpeaker Lite", usb_id="2886:0019", wiring="00")
    with open(card.env["ALSA_CONFIG_PATH"], "a") as config:
        config.write('pcm.hw.hint.description "ReSpeaker Lite, USB Audio"\n')
    assert "warning board: hw:CARD=Room is the ReSpeaker Lite, which gives only processed" in "\n".join(findings(card))


@pytest.mark.parametrize("silent_speaker", [False, True])
@pytest.mark.parametrize(
    "settings, arguments, grade",
    [
        (BOARDS["respeaker-usb"], [], "warning"),
        (BOARD, ["--mic", "mic"], "warning"),
        (BOARD, ["--mic", "mic", "--turntable", "manual"], "problem"),
        ({}, ["--mic", "mic"], "problem"),
    ],
)
def test_only_a_sweep_needs_a_loudspeaker(tmp_path, silent_speaker, settings, arguments, grade):
    card = Card(BUILD, tmp_path, **settings).at(0, "gain", 0)
    with open(card.env["ALSA_CONFIG_PATH"], "a") as config:
        config.write(f"pcm.!default {{ type empty slave.pcm {'speaker' if silent_speaker else 'absent'} }}\n")
    lines = json_lines("doctor", "--json", *arguments, env=card.env, status=int(grade == "problem"))
    grades = {line["subject"]: line["status"] for line in lines}
    assert grades["probe" if silent_speaker else "loudspeaker"] == grade and grades["microphone"] == "ok"


def test_the_list_of_arrays(tmp_path):
    found = findings(Card(BUILD, tmp_path), "--arrays")
    assert [line.split()[2].rstrip(":") for line in found[:-1]] == [*BOARDS, "ambix", "fuma"]
    assert "channels 1-4 of 6. From: Seeed" in found[0] and "none of these has been tried on its hardware" in found[-1]
    assert any(line.startswith("warning array: azure-kinect") and "Weakly sourced" in line for line in found)


def test_a_loopback_is_no_microphone(tmp_path):
    card = Card(BUILD, tmp_path, wiring="pp", rate=44100)
    assert "only the loudspeaker's own signal came back" in "\n".join(findings(card, status=1))


def test_alsas_plug_layer_converts_the_format_but_does_not_mix_the_channels(tmp_path):
    card = Card(BUILD, tmp_path, format="S24_3LE", rate=48000, channels=6, live_channel=4)
    found = "\n".join(findings(card, "--mic", "converted"))
    assert "S32_LE at 48000 Hz with 6 channels" in found and "heard at -26 dBFS" in found
    assert "has no channel 6" in "\n".join(findings(card, "--mic", "converted", "--channel", 6, status=1))


def test_the_table_for_people(tmp_path):
    assert "ok       background   -64 dBFS\n" in pinna("doctor", *QUICK, env=Card(BUILD, tmp_path).env).stdout

"""libpinna.so as it is linked, and the Python package beside the command."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
import soundfile as sf
from scipy.signal import resample_poly

from devices import respeaker
from mixtures import mixture
from program import BUILD, ROOT, pinna
from simulated import Talker
from sounds import heard, write_all

sys.path.insert(0, str(BUILD / "python"))
from pinna import Error, Locator, Suppressor, suppress  # noqa: E402

ARRAY = "respeaker-usb"


def command(*arguments):
    """The lines of the build that shares the library's objects, without their first member, which is the file."""
    printed = subprocess.check_output([BUILD / "pinna", *map(str, arguments)], text=True)
    return [re.sub(r'"file":"[^"]*",', "", line) for line in printed.splitlines()]


def texts(lines):
    return [line.json for line in lines]


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    talkers = [Talker(40), Talker(200, sound="noise", gain=0.3)]
    return respeaker(tmp_path_factory.mktemp("talk") / "talk.wav", talkers, 3)


def test_the_library_exports_its_header_alone_and_needs_nothing_of_the_service():
    library = BUILD / "libpinna.so"
    exported, needed = (
        set(subprocess.check_output(["nm", "-Dj", "--without-symbol-versions", which, library], text=True).split())
        for which in ("--defined-only", "--undefined-only")
    )
    assert exported == set(re.findall(r"\b(pinna_\w+)\(", (ROOT / "library/pinna.h").read_text()))
    assert len(exported) < 40
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    assert "soname: [libpinna.so.0]" in dynamic
    assert not re.search("asound|mosquitto|microhttpd|systemd|sndfile", dynamic)
    assert {"calloc", "fftwf_execute"} <= needed
    prints = "stdout|stderr|(__)?v?printf(_chk)?|puts|putchar|perror|syslog"
    meddles = "_?exit|abort|signal|sigaction|setlocale|setenv|chdir|umask|fork|openblas_set_num_threads|sqlite3_config"
    assert not [name for name in needed if re.fullmatch(f"{prints}|{meddles}", name)]


def test_a_locator_that_is_used_again_gives_the_commands_answers(circle, tmp_path):
    speech, noise = heard("speech", [12.3])[0], heard("white", [200.7])[0]
    paths = write_all(tmp_path, [speech, np.zeros(9000), noise, heard("white", [77], seed=2)[0]])
    sf.write(tmp_path / "fast.wav", resample_poly(noise, 441, 160), 44100)
    paths = [*paths, tmp_path / "fast.wav", paths[0]]
    locator = Locator(db=circle)
    lines = [locator.locate(*sf.read(path)) for path in paths]
    assert texts(lines) == [command("locate", "--db", circle, path)[0] for path in paths]
    assert [line.status for line in lines] == ["ok", "silent", "ok", "unknown", "ok", "ok"]
    assert lines[0].azimuth_deg == pytest.approx(12.3, abs=1) and lines[1].azimuth_deg is None
    assert texts(locator.track(*sf.read(paths[0]))) == command("locate", "--db", circle, "--every=0.1", paths[0])


@pytest.mark.parametrize(
    "settings, options",
    [
        ({}, []),
        ({"offset_deg": -33, "clockwise": True}, ["--offset=-33", "--clockwise"]),
        ({"ignore": [(350, 10), (170.5, 230)]}, ["--ignore=350:10", "--ignore=170.5:230"]),
        ({"channels": range(1, 5)}, ["--channel=1-4"]),
        ({"playback": 0}, ["--playback=0"]),
    ],
)
def test_an_arrays_lines_are_the_commands(talk, settings, options):
    locator, sound = Locator(array=ARRAY, **settings), sf.read(talk)
    lines = [locator.locate(*sound), *locator.track(*sound, every_s=0.25)]
    run = ["locate", "--array", ARRAY, *options, talk]
    assert texts(lines) == command(*run) + command(*run, "--every=0.25")
    for line in lines:
        said, members = json.loads(line.json), asdict(line)
        said["sources"] = [{"id": None} | source for source in said["sources"]]
        assert all(members[name] == said[name] for name in said.keys() - {"model", "speed_change_percent"})


def test_an_arrays_line_does_not_depend_on_the_sound_before(talk):
    (samples, rate), used = sf.read(talk), Locator(array=ARRAY)
    for sound in samples, samples[5000:], np.clip(30 * samples, -1, 1), samples[:20000], samples:
        assert used.locate(sound, rate) == Locator(array=ARRAY).locate(sound, rate)


def test_the_structs_of_c_say_what_the_commands_json_says(talk):
    rows = np.loadtxt(subprocess.check_output([BUILD / "library_host", "track", ARRAY, talk]).splitlines())
    expected = [
        [line["time_s"], source["id"], ["speech", "transient", "steady"].index(source["kind"])]
        + [source[name] for name in ("azimuth_deg", "sigma_deg", "elevation_deg", "level_dbfs")]
        + [line["level_dbfs"], (line["talker"] or {}).get("id", 0), (line["talker"] or {}).get("speaking", 0)]
        for line in map(json.loads, command("locate", "--array", ARRAY, "--every=0.1", talk))
        for source in line["sources"]
    ]
    assert len(rows) > 30 and rows == pytest.approx(np.array(expected, float), abs=0.051)  # JSON is rounded


def test_the_evidence_peaks_at_each_source(talk):
    line = Locator(array=ARRAY).locate(*sf.read(talk))
    assert [source.kind for source in line.sources] == ["speech", "steady"] and line.evidence.shape == (360,)
    assert abs(line.evidence[:120].argmax() - 40) < 4 and abs(120 + line.evidence[120:].argmax() - 200) < 4
    line = Locator(array=ARRAY).track(*sf.read(talk))[-1]
    assert line.talker.azimuth_deg == pytest.approx(40, abs=4) and line.evidence[40] > 10 * line.evidence[120]


def test_voices_are_the_commands_also_at_another_rate_with_a_turning_head(talk, tmp_path):
    sf.write(tmp_path / "fast.wav", resample_poly(sf.read(talk)[0], 441, 160)[:-37], 44100)
    yaw = np.c_[np.arange(0, 3, 0.02), np.linspace(50, 53, 150)]
    np.savetxt(tmp_path / "yaw.csv", yaw := yaw.round(3), "%g", ",", header="time_s,yaw_deg", comments="")
    parted = Locator(array=ARRAY).separate(*sf.read(tmp_path / "fast.wav"), yaw=yaw)
    run = ["separate", "--array", ARRAY, "--yaw", tmp_path / "yaw.csv", tmp_path / "fast.wav", tmp_path / "out"]
    assert texts(parted.lines) == command(*run)
    assert parted.lines[-1].talker.azimuth_deg == pytest.approx(93, abs=4)
    voices = {"talker": parted.talker} | {str(id): samples for id, samples in parted.sources.items()}
    assert voices.keys() == {path.stem for path in tmp_path.glob("out/*")} and len(voices) >= 3
    for name, samples in voices.items():
        written = sf.read(tmp_path / f"out/{name}.wav")[0]
        assert samples.any() and abs(samples - written).max() <= 2**-15  # the file has 16 bits


def test_no_voice_is_louder_than_a_sound_that_begins_just_after_the_start(talk):
    samples, rate = sf.read(talk)
    loudest = np.convolve(samples[: 2 * rate, 1] ** 2, np.ones(800), "valid").argmax()
    for quiet_frames in range(200, 1400, 200):
        sound = np.r_[np.zeros((quiet_frames, 6)), 3 * samples[loudest:][:12000]]
        sound[:, :5] += np.random.default_rng(1).normal(0, 1e-5, (len(sound), 5))
        parted = Locator(array=ARRAY).separate(sound, rate)
        assert max(abs(voice).max() for voice in [parted.talker, *parted.sources.values()]) < abs(sound).max()


def test_samples_in_any_usual_form_give_the_same_lines_from_several_threads(talk):
    whole, rate = sf.read(talk, dtype="int16")
    floats = whole / 32768
    forms = [floats, whole, whole.astype(">i2"), whole.astype(np.int32) << 16, floats.astype(np.float32)]
    forms += [floats.T.copy(), np.asfortranarray(floats), np.repeat(floats, 2, axis=0)[::2], floats.tolist()]
    locator = Locator(array=ARRAY)
    with ThreadPoolExecutor(4) as pool:
        tracks = list(pool.map(locator.track, forms, [rate, float(rate), *7 * [np.int64(rate)]]))
    assert tracks == len(forms) * tracks[:1]
    coarse = whole >> 4 << 8
    assert locator.track(((coarse >> 8) + 128).astype(np.uint8), rate) == locator.track(coarse, rate)


def test_a_stream_in_blocks_of_any_size_gives_the_lines_of_a_track(talk):
    (samples, rate), locator = sf.read(talk), Locator(array=ARRAY)
    stream, cuts = locator.stream(rate, 6), np.sort(np.random.default_rng(1).integers(0, len(samples), 300))
    lines = [line for block in np.split(samples, [0, *cuts]) for line in stream.feed(block)] + stream.finish()
    assert lines == locator.track(samples, rate) and len(lines) == 30


def cleaned_by_command(folder, sound, rate, *options):
    sf.write(folder / "noisy.wav", sound, rate, "FLOAT")
    command("suppress", *options, folder / "noisy.wav", folder / "cleaned.wav")
    return sf.read(folder / "cleaned.wav", dtype="float32")[0]


@pytest.mark.parametrize(
    "seconds, rate, channels, settings, options",
    [
        (30.07, 16000, 1, {}, []),  # the second block holds only the suppressor's delay
        (2, 44100, 2, {"depth_db": 12, "transients_only": True}, ["--depth=12", "--transients-only"]),
        (1, 8000, 1, {"depth_db": 0}, ["--depth=0"]),
        (0.05, 16000, 1, {}, []),
    ],
)
def test_suppress_gives_the_commands_sound(tmp_path, seconds, rate, channels, settings, options):
    sound = np.resize(resample_poly(mixture("keyboard", 4).noisy, rate, 16000), (channels, int(seconds * rate)))
    sound = sound.T.squeeze()
    cleaned = suppress(sound, rate, **settings)
    assert np.array_equal(cleaned, cleaned_by_command(tmp_path, sound, rate, *options))
    assert np.array_equal(suppress(sound.T, rate, **settings), cleaned.T)


def test_examples_teach_both_suppressors_as_they_do_the_command(tmp_path):
    mixed = mixture("keyboard", 4)
    sf.write(tmp_path / "examples.wav", mixed.examples, 16000, "FLOAT")
    taught = ["--examples", tmp_path / "examples.wav"]
    cleaned = suppress(mixed.noisy, 16000, examples=mixed.examples)
    assert np.array_equal(cleaned, cleaned_by_command(tmp_path, mixed.noisy, 16000, *taught))
    assert not np.array_equal(cleaned, suppress(mixed.noisy, 16000))
    live = Suppressor(16000, examples=mixed.examples)
    streamed = np.concatenate([live.process(block) for block in np.split(mixed.noisy, [0, 1, 500, 9999])])
    expected = cleaned_by_command(tmp_path, mixed.noisy, 16000, *taught, "--stream")
    assert np.array_equal(streamed[live.delay_frames :], expected[: -live.delay_frames])


def test_errors_are_raised_with_the_commands_words_and_nothing_is_printed(talk, tmp_path, capfd):
    (tmp_path / "junk.db").write_text("not a store" * 100)
    for name, value in ("db", tmp_path / "absent.db"), ("db", tmp_path / "junk.db"), ("array", "respeaker"):
        with pytest.raises(Error) as raised:
            Locator(**{name: value})
        assert f"pinna: {raised.value}\n" == pinna("locate", f"--{name}", value, talk, status=1).stderr
    (samples, rate), locator = sf.read(talk), Locator(array=ARRAY)
    for words, call in {
        "only 0.1 s long": lambda: locator.locate(samples[:1600], rate),
        "only 0 s long": lambda: locator.separate(samples[:0], rate),
        "it gives .*3": lambda: locator.locate(samples[:, :3], rate),
        "rate of 16 Hz": lambda: locator.locate(samples, 16),
        "must be a whole number": lambda: locator.locate(samples, 2**32 + rate),
        "sample that is nan": lambda: locator.locate(np.where(samples > 0.05, np.nan, samples), rate),
        "full scale is 1": lambda: locator.locate(samples * 1e6, rate),
        "type int64": lambda: locator.locate(samples.astype(int), rate),
        "the shape": lambda: locator.locate(samples[None], rate),
        "rows of time_s": lambda: locator.track(samples, rate, yaw=[1, 2]),
        "before that of the last": lambda: locator.track(samples, rate, yaw=[(1, 0), (0, 0)]),
        "has 4 channels, but": lambda: locator.stream(rate, 6).feed(samples[:, :4]),
        "from 0 to 63": lambda: Locator(array=ARRAY, channels=[64]),
        "depth_db is 101": lambda: suppress(samples, rate, depth_db=101),
        "samples a second in all": lambda: Suppressor(384000, 6),
        "the sound has a sample that is inf": lambda: suppress(np.full(rate, np.inf), rate),
        "examples: there is no transient": lambda: suppress(samples, rate, examples=[]),
        "examples is longer than": lambda: Suppressor(rate, examples=np.zeros(121 * rate)),
        "examples have 6 channels": lambda: Suppressor(rate, examples=samples),
    }.items():
        with pytest.raises(Error, match=words):
            call()
        assert locator.locate(samples[:rate], rate).status == "ok"
    assert capfd.readouterr() == ("", "") and not (tmp_path / "absent.db").exists()

"""Calibrating from impulse responses, recorded sine sweeps and SOFA files."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
import soundfile as sf
from program import json_lines, pinna
from scipy import signal
from stores import listed, sql

RATE = 16000
KEMAR = Path("/usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa")
SWEEP = 0.02 * signal.chirp(np.arange(RATE) / RATE, 50, 1, 7900, "logarithmic")


def response(azimuth_deg):
    """Of a source 2 m away, at a microphone with 40 mirror images."""
    random = np.random.default_rng(3)
    images = np.r_[0, random.uniform(3, 12, 40) * np.exp(2j * np.pi * random.random(40))]
    paths_m = abs(images - 2 * np.exp(1j * np.radians(azimuth_deg)))
    return (1 / paths_m) @ np.sinc(np.arange(RATE // 16) - RATE * paths_m[:, None] / 343)


def write_manifest(folder, sounds):
    for name, sound in sounds.items():
        sf.write(folder / f"{name}.wav", sound, RATE, "FLOAT")
    (folder / "m.csv").write_text("file,azimuth_deg\n" + "".join(f"{name}.wav,{name}\n" for name in sounds))
    return folder / "m.csv"


def late_and_noisy(sound, seed):
    random = np.random.default_rng(seed)
    padded = np.r_[np.zeros(random.integers(RATE)), sound, np.zeros(3 * RATE)]
    return padded + random.normal(0, 3e-4, len(padded))


@pytest.mark.parametrize(
    "measure, options, named",
    [
        (lambda h, seed: h, ["--responses"], "impulse responses"),
        (late_and_noisy, [], "impulse responses"),
        (lambda h, seed: signal.fftconvolve(h, SWEEP), [], "recorded sine sweeps"),
    ],
    ids=["short", "late and noisy", "sweep"],
)
def test_one_measurement_for_each_angle_gives_a_model(tmp_path, measure, options, named):
    db, manifest = tmp_path / "s.db", write_manifest(tmp_path, {a: measure(response(a), a) for a in range(10, 26, 2)})
    assert f"passed through the {named}" in pinna("import", "--db", db, *options, manifest).stdout
    assert "Added 0 takes; the store had 32" in pinna("import", "--db", db, *options, manifest).stdout
    pinna("train", "--db", db)
    noise = np.random.default_rng(1).normal(0, 0.05, RATE)
    sf.write(tmp_path / "query.wav", signal.fftconvolve(noise, response(17.3)), RATE)
    assert json_lines("locate", "--db", db, tmp_path / "query.wav")[0]["azimuth_deg"] == pytest.approx(17.3, abs=0.5)


def test_speech_and_what_the_user_says_are_no_responses(tmp_path):
    speech = sf.read(next(Path("/usr/share/pocketsphinx/test/data/librivox").glob("*0870.wav")))[0]
    pinna("import", "--db", tmp_path / "s.db", write_manifest(tmp_path, dict(enumerate(np.array_split(speech, 7)))))
    manifest = write_manifest(tmp_path, {0: late_and_noisy(response(0), 0)})
    pinna("import", "--db", tmp_path / "s.db", "--no-responses", manifest)
    assert listed(tmp_path / "s.db", "takes", "kind") == [("whole",)] * 8


@pytest.mark.parametrize("seconds, noise, click_s", [(1, 0.04, 0), (0.2, 0.04, 0.002), (1, 0.002, 0), (3, 0.01, 2.99)])
def test_noise_with_one_click_is_no_response(tmp_path, seconds, noise, click_s):
    sounds = np.random.default_rng(0).normal(0, noise, (5, int(seconds * RATE), 3))
    sounds[:, int(click_s * RATE)] = 0.9
    pinna("import", "--db", tmp_path / "s.db", write_manifest(tmp_path, dict(enumerate(sounds))))
    assert listed(tmp_path / "s.db", "takes", "kind") == [("whole",)] * 5


def test_a_response_without_echoes_may_lie_in_noise(tmp_path):
    manifest = write_manifest(tmp_path, {seed: late_and_noisy([0.5, -0.2], seed) for seed in range(5)})
    assert "impulse responses" in pinna("import", "--db", tmp_path / "s.db", manifest).stdout


def test_a_silent_or_copied_response_is_named(tmp_path):
    for second, cause in (np.zeros(100), "line 3: 2.wav: the response is silent"), (response(0), "the same sound as 0"):
        manifest = write_manifest(tmp_path, {0: response(0), 2: second})
        assert cause in pinna("import", "--db", tmp_path / "s.db", "--responses", manifest, status=1).stderr
        assert not (tmp_path / "s.db").exists()


@pytest.mark.parametrize("law, falling", [("linear", False), ("logarithmic", False), ("logarithmic", True)])
def test_a_sweep_leaves_no_colour_of_its_own(tmp_path, law, falling):
    sweep = signal.chirp(np.arange(RATE) / RATE, 50, 1, 7900, law)[:: -1 if falling else 1]
    pinna("import", "--db", tmp_path / "s.db", write_manifest(tmp_path, {0: sweep / 2}))
    rendered = np.frombuffer(b"".join(row[0] for row in sql(tmp_path / "s.db", "SELECT bytes FROM sounds")), "<i2")
    hertz, power = signal.welch(1.0 * rendered, RATE)
    assert np.ptp(10 * np.log10(power[(hertz > 300) & (hertz < 7000)])) < 2


def lag_frames(db, cloud):
    """By how much the first take's second channel follows its first."""
    joined = "sounds JOIN takes ON take = takes.id JOIN clouds ON cloud = clouds.id"
    samples = sql(db, f"SELECT bytes FROM {joined} WHERE name = ?", cloud)[0][0]
    first, second = np.frombuffer(samples, "<i2").reshape(-1, 2).T
    return np.argmax(signal.correlate(1.0 * second, 1.0 * first)) - len(first) + 1


def test_the_level_ring_of_a_measured_head(tmp_path):
    done = pinna("import", "--db", tmp_path / "s.db", KEMAR)
    assert "elevation of 0 degrees and a distance of 1.4 m: 72 of 710 measurements" in done.stdout
    assert listed(tmp_path / "s.db", "clouds", "azimuth_deg", "distance_m") == [(a, 1.4) for a in range(0, 360, 5)]
    # The left ear is first, and sound takes 0.6 to 0.8 ms round a head.
    assert 9 < lag_frames(tmp_path / "s.db", "az90") < 13 and -13 < lag_frames(tmp_path / "s.db", "az270") < -9


def write_sofa(path, sources, kind="spherical", views=((1, 0, 0),), listener=(0, 0, 0), data_type="FIR", spoil=0):
    """Both receivers get the same response, but Data.Delay holds the second back by the measurement's number."""
    count = max(len(sources), len(views))
    with netCDF4.Dataset(path, "w") as file:
        file.setncatts({"Conventions": "SOFA", "SOFAConventions": "GeneralFIR", "DataType": data_type})
        for name, size in {"I": 1, "C": 3, "R": 2, "E": 1, "N": 64, "M": count}.items():
            file.createDimension(name, size)
        for name, values, coordinates in [
            ("SourcePosition", sources, kind),
            ("ListenerView", views, "cartesian"),
            ("ListenerPosition", [listener], "cartesian"),
        ]:
            variable = file.createVariable(name, "f8", ("M" if len(values) > 1 else "I", "C"))
            variable[:], variable.Type = values, coordinates
        responses = np.random.default_rng(0).normal(size=(count, 1, 64)).repeat(2, axis=1)
        file.createVariable("Data.IR", "f8", ("M", "R", "N"), zlib=True)[:] = responses + spoil
        file.createVariable("Data.SamplingRate", "f8", ("I",))[:] = RATE
        file.createVariable("Data.Delay", "f8", ("M", "R"))[:] = np.c_[np.zeros(count), 1 + np.arange(count)]
    return path


def test_of_several_rings_the_lowest_and_fullest_is_taken_with_its_delays(tmp_path):
    rings = [(30, 2, range(0, 360, 60)), (-10, 1, (0, 90, 180)), (-10, 1.5, (-90, 0, 45, 90)), (0, 3, (0,))]
    path = write_sofa(tmp_path / "set.SOFA", [(a, up, far) for up, far, azimuths in rings for a in azimuths])
    done = pinna("import", "--db", tmp_path / "s.db", path)
    assert "elevation of -10 degrees and a distance of 1.5 m: 4 of 14" in done.stdout
    assert listed(tmp_path / "s.db", "clouds", "azimuth_deg", "elevation_deg") == [(a, -10) for a in (0, 45, 90, 270)]
    assert lag_frames(tmp_path / "s.db", "az45") == 12


def test_a_listener_who_turns_left_hears_the_source_move_right(tmp_path):
    views = [(np.cos(turn), np.sin(turn), 0) for turn in np.radians([90, 100, 120])]
    path = write_sofa(tmp_path / "set.sofa", [(1, 4, 1.5)], "cartesian", views, listener=(1, 2, 1.5))
    pinna("import", "--db", tmp_path / "s.db", path)
    assert listed(tmp_path / "s.db", "takes", "azimuth_deg")[::4] == [(0,), (350,), (330,)]


def test_a_bad_sofa_file_is_named_and_makes_no_store(tmp_path):
    ring = [(azimuth, 0, 1) for azimuth in (0, 10, 20)]
    (tmp_path / "cut.sofa").write_bytes(KEMAR.read_bytes()[:500000])
    (tmp_path / "text.sofa").write_text("file,azimuth\n")
    for path, cause in [
        (tmp_path / "gone.sofa", "No such file"),
        (tmp_path / "cut.sofa", "damaged or cut short"),
        (tmp_path / "text.sofa", "not a SOFA file"),
        (write_sofa(tmp_path / "tf.sofa", ring, data_type="TF"), "DataType is not FIR"),
        (write_sofa(tmp_path / "nan.sofa", ring, spoil=np.nan), "NaN"),
        (write_sofa(tmp_path / "two.sofa", ring[:2]), "it has no ring"),
    ]:
        message = pinna("import", "--db", tmp_path / "s.db", path, status=1).stderr
        assert f"{path.name}: " in message and cause in message
    assert not (tmp_path / "s.db").exists()

"""pinna separate, on real speech in a simulated room, from a board's geometry alone."""

import os
import subprocess

import numpy as np
import pytest
import soundfile as sf
from scipy import signal

from mixtures import decibels, mixture
from program import BUILD, json_lines, pinna
from separating import file_of, readers, sdr_db, write_ring
from simulated import BOARD, LEVEL, RATE_HZ, Talker, responses
from sounds import at_level

AZIMUTHS_DEG = 40, 160
SECOND = RATE_HZ


@pytest.fixture(scope="module")
def paths():
    """From each azimuth: capsules x taps."""
    return responses(AZIMUTHS_DEG, seed=3, radius_m=1.4, **BOARD)


@pytest.fixture(autouse=True)
def beside_a_geometry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_ring(tmp_path / "ring.csv")


def heard(paths, *said):
    sound = sum(signal.fftconvolve(dry[:, None], path.T, axes=0)[:len(dry)] for dry, path in zip(said, paths))
    return sound + np.random.default_rng(0).normal(0, LEVEL / 100, sound.shape)


def separate(sound, *model, rate_hz=RATE_HZ):
    sf.write("in.wav", sound, rate_hz, "FLOAT")
    return json_lines("separate", *model or ["--array", "ring.csv"], "in.wav", "out")


def voice(name):
    return sf.read(name)[0]


def lag(sound, reference):
    """Of whitened sounds, in frames."""
    cross = np.fft.rfft(sound) * np.fft.rfft(reference).conj()
    return np.argmax(np.fft.irfft(cross / (abs(cross) + 1e-9), len(sound)))


def first_word_db(talker, first):
    """The least gain in the first quarter of a second of speech, beside the gain over all of it."""
    onset = np.argmax(abs(first) > first.std())
    pieces = (sound[onset:][:SECOND // 4].reshape(5, -1) for sound in (talker, first))
    return min(map(decibels, *pieces)) - decibels(talker, first)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.optimised
@pytest.mark.parametrize("calibrated", [False, True])
def test_two_talkers_are_parted_and_stay_aligned(paths, tmp_path, request, calibrated):
    said = readers(8)
    sound = heard(paths, *said)
    lines = separate(sound, *["--db", request.getfixturevalue("board")] if calibrated else [])
    for dry, path, azimuth_deg in zip(said, paths, AZIMUTHS_DEG):
        own = voice(file_of(Talker(azimuth_deg), lines, tmp_path / "out"))
        assert sdr_db(dry, own) > sdr_db(dry, sound[:, 0]) + 9
        assert lag(own, heard([path], dry)[:, 0]) == 0


@pytest.mark.parametrize("rate_hz, frames", [(16000, 24001), (48000, 71997), (44100, 66150)])
def test_each_id_gets_a_mono_file_as_long_as_the_input(paths, tmp_path, rate_hz, frames):
    lines = separate(signal.resample_poly(heard(paths, *readers(2)), rate_hz, RATE_HZ)[:frames], rate_hz=rate_hz)
    names = {f"{source['id']}.wav" for line in lines for source in line["sources"]}
    assert len(names) == 2 and set(os.listdir("out")) == names | {"talker.wav"}
    for info in map(sf.info, (tmp_path / "out").iterdir()):
        assert (info.channels, info.samplerate, info.subtype) == (1, RATE_HZ, "PCM_16")
        assert info.frames == frames * RATE_HZ // rate_hz


@pytest.mark.optimised
@pytest.mark.parametrize("reader", [0, 1])
def test_a_lone_talker_is_made_better_and_keeps_the_first_word(paths, reader):
    dry = np.pad(readers(5)[reader], (SECOND, 0))
    sound = heard(paths, dry)
    separate(sound)
    talker, first = voice("out/talker.wav"), sound[:, 0]
    assert min(sdr_db(dry, talker), sdr_db(dry, voice("out/1.wav"))) > sdr_db(dry, first) + 2
    assert lag(talker, first) == 0
    assert first_word_db(talker, first) > -6


@pytest.mark.optimised
def test_the_talkers_sound_passes_to_who_answers_whole_and_without_a_click(paths):
    """Their speech ends at 3 kHz, so a click would show above that."""
    turn, low_pass = 5 * SECOND // 2, signal.butter(16, 3000, fs=RATE_HZ, output="sos")
    fade = np.minimum(1, np.minimum(np.arange(turn), np.arange(turn)[::-1]) / 400)
    first, second = (fade * dry for dry in readers(2.5))
    said = [signal.sosfilt(low_pass, np.pad(dry, room)) for dry, room in ((first, (0, turn)), (second, (turn, 0)))]
    sound = heard(paths, *said)
    lines = separate(sound)
    assert [round(lines[i]["talker"]["azimuth_deg"], -1) for i in (20, -1)] == list(AZIMUTHS_DEG)
    talker = voice("out/talker.wav")
    assert sdr_db(said[1][turn:], talker[turn:]) > sdr_db(said[1][turn:], sound[turn:, 0])
    answer = slice(turn + SECOND // 10, None)
    assert first_word_db(talker[answer], sound[answer, 0]) > -6
    treble = signal.butter(8, 5000, "high", fs=RATE_HZ, output="sos")
    assert abs(signal.sosfilt(treble, talker)).max() < abs(signal.sosfilt(treble, sound[:, 0])).max()


@pytest.mark.optimised
def test_an_answer_without_a_gap_is_no_interruption(paths):
    turn, voices, waits_s = 2 * SECOND, readers(9), []
    for start in range(0, 8 * SECOND, SECOND):
        first, second = (np.resize(dry[start:], turn) for dry in voices[::1 if start % turn else -1])
        first, second = (np.roll(dry, -np.argmax(abs(dry) > LEVEL)) for dry in (first[::-1], second))
        lines = separate(heard(paths, np.pad(first[::-1], (0, turn)), np.pad(second, (turn, 0))))
        faced_s = [line["time_s"] for line in lines if line["talker"] and line["talker"]["azimuth_deg"] > 100]
        waits_s.append(min(faced_s, default=np.inf) - turn / SECOND)
    assert max(waits_s) < 0.75, waits_s  # 0.7 s is promised, and lines are 0.1 s apart


@pytest.mark.optimised
def test_a_fan_stays_out_of_the_talkers_sound(paths):
    dry = np.pad(readers(5)[0], (2 * SECOND, 0))
    fan = at_level(signal.lfilter([1], [1, -0.9], np.random.default_rng(1).standard_normal(len(dry))))
    sound = heard(paths, dry, fan)
    separate(sound)
    talker, alone = voice("out/talker.wav"), slice(SECOND, 2 * SECOND)
    assert decibels(talker[alone], sound[alone, 0]) < -20 and sdr_db(dry, talker) > sdr_db(dry, sound[:, 0]) + 8


@pytest.mark.optimised
def test_with_one_microphone_the_talker_is_the_suppressed_sound(circle):
    case = mixture("keyboard", 4)
    separate(case.noisy, "--db", circle)
    pinna("suppress", "--stream", "--depth=30", "in.wav", "suppressed.wav")
    talker = voice("out/talker.wav")
    assert case.transient_gain_db(talker) > 9 and decibels(talker, talker - voice("suppressed.wav")) > 20


@pytest.mark.optimised
def test_no_voice_hears_more_than_64_ms_ahead(paths, tmp_path):
    sound = heard(paths, *readers(3))
    separate(sound)
    before = {path: voice(path) for path in (tmp_path / "out").iterdir()}
    for change in 2 * SECOND - 1, 2 * SECOND + 100:  # the first ends a hop, which is the worst case
        separate(np.concatenate([sound[:change], 10 * sound[::-1][change:]]))
        for path, usual in before.items():
            assert change - 0.064 * RATE_HZ <= np.argmax(voice(path) != usual) <= change + 0.05 * RATE_HZ


def test_memory_does_not_grow_with_the_length(paths):
    def peak_kb(repeats):
        sf.write("in.wav", np.tile(heard(paths, *readers(4)), (repeats, 1)), RATE_HZ)
        command = ["time", "-f%M", BUILD / "pinna", "separate", "--array", "ring.csv", "in.wav", "out"]
        return int(subprocess.run(command, capture_output=True, check=True).stderr)

    assert peak_kb(16) < peak_kb(1) + 1000  # a minute of one voice takes 2 MB or more


def test_an_earlier_run_is_replaced_whole_or_not_at_all(paths, tmp_path):
    said = readers(1.5)
    separate(heard(paths, *said))
    (tmp_path / "out/02.wav").write_text("mine")
    before = contents(tmp_path / "out")
    assert set(before) == {"1.wav", "2.wav", "02.wav", "talker.wav"}
    assert "only" in pinna("separate", "--array", "ring.csv", "--every=9", "in.wav", "out", status=1).stderr
    assert contents(tmp_path / "out") == before
    separate(heard(paths, said[0][:SECOND]))
    assert set(os.listdir("out")) == {"1.wav", "02.wav", "talker.wav"} and len(voice("out/1.wav")) == SECOND


@pytest.mark.parametrize("name", ["1.wav", "7.wav", "talker.wav"])
def test_a_users_own_recording_is_neither_replaced_nor_removed(paths, tmp_path, name):
    os.mkdir("out")
    sf.write(f"out/{name}", readers(1)[0], RATE_HZ)
    sf.write("in.wav", heard(paths, *readers(1)), RATE_HZ)
    before = contents(tmp_path / "out")
    done = pinna("separate", "--array", "ring.csv", "in.wav", "out", status=1)
    assert f"out/{name} exists and is not a voice" in done.stderr and not done.stdout
    assert contents(tmp_path / "out") == before


@pytest.mark.optimised
def test_the_input_is_kept_even_if_an_earlier_run_made_it(paths, circle, tmp_path):
    separate(heard(paths, *readers(1.5)))
    before = contents(tmp_path / "out")
    for name in before:
        assert "this command reads" in pinna("separate", "--db", circle, f"out/{name}", "out", status=1).stderr
    assert contents(tmp_path / "out") == before


def test_a_missing_sound_leaves_no_folder_and_a_file_is_no_folder(paths):
    assert "in.wav" in pinna("separate", "--array", "ring.csv", "in.wav", "out", status=1).stderr
    assert not os.path.exists("out")
    sf.write("in.wav", heard(paths, *readers(0.5)), RATE_HZ)
    assert "Not a directory" in pinna("separate", "--array", "ring.csv", "in.wav", "ring.csv", status=1).stderr

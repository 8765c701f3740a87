"""How well pinna suppress cleans speech. The bounds lie about 1 dB under what it reaches."""

import numpy as np
import pytest
from mixtures import RATE, decibels, mixture, speech, track
from program import pinna
from scipy.signal import butter, resample_poly, sosfiltfilt
from suppression import ALL_MODES, BLIND_MODES, EXAMPLES, STREAM, events, suppressed


def hits(found, starts):
    """For each start, the events within 10 ms of it."""
    return [[event for event in found if abs(event["time_s"] - start / RATE) < 0.01] for start in starts]


@pytest.mark.optimised
def test_blind_reaches_the_papers_gain_for_a_metronome(tmp_path):
    """Table II: 9.58 dB, against 0.03 for OM-LSA alone."""
    gains = []
    for seed in range(3):
        case = mixture("metronome", seed=seed)
        case.save(tmp_path)
        gains.append(case.transient_gain_db(suppressed(tmp_path)))
    assert np.mean(gains) >= 9.58
    assert abs(case.transient_gain_db(suppressed(tmp_path, "--stationary-only"))) < 0.5


@pytest.mark.optimised
@pytest.mark.parametrize("kind, least_db", [("knock", (13.5, 11.5, 14, 14)), ("keyboard", (12, 11.5, 12, 11.5))])
def test_transients_go_and_the_speech_between_them_gains(tmp_path, kind, least_db):
    case = mixture(kind, seed=1)
    case.save(tmp_path)
    outputs = [suppressed(tmp_path, *mode) for mode in ([], STREAM, EXAMPLES, EXAMPLES + STREAM)]
    gains = [case.transient_gain_db(output) for output in outputs]
    assert np.all(np.greater(gains, least_db)), gains
    assert min(map(case.free_gain_db, outputs)) > 0


@pytest.mark.optimised
@BLIND_MODES
@pytest.mark.parametrize("kind", ["metronome", "knock"])
def test_the_nonlocal_filters_earn_a_decibel_on_what_repeats(tmp_path, mode, kind):
    """The rest of the suppressor stays under --no-graph."""
    case = mixture(kind, seed=3)
    case.save(tmp_path)
    with_graph, without = (case.transient_gain_db(suppressed(tmp_path, *mode, option))
                           for option in ("--graph", "--no-graph"))
    assert with_graph > without + 1


@ALL_MODES
def test_without_transients_only_the_noise_goes(tmp_path, mode):
    case = mixture("knock", level=0)
    case.save(tmp_path)
    assert decibels(case.noisy - case.clean, suppressed(tmp_path, *mode) - case.clean) > 2


@ALL_MODES
def test_clicks_in_pauses_fall_by_35_db_from_the_first_on(tmp_path, mode):
    case = mixture("keyboard", 4)
    case.save(tmp_path)
    talking = abs(np.arange(4 * RATE) / RATE - 2) < 0.7
    noisy = case.noisy - case.clean * ~talking
    output = suppressed(tmp_path, *mode, sound=noisy)
    for pause in slice(case.starts[0] - 400, case.starts[1]), slice(RATE // 10, RATE), slice(3 * RATE, None):
        assert decibels(noisy[pause], output[pause]) > 35


@pytest.mark.optimised
@pytest.mark.parametrize("mode", [EXAMPLES + STREAM, STREAM], ids=["examples", "blind"])
def test_a_stream_is_right_at_once_after_a_mute_and_in_mid_speech(tmp_path, mode):
    """On average: about one start in six loses more, when its first vowel is taken for a knock."""
    losses_db = []
    for case in (mixture("keyboard", 5, seed=seed) for seed in range(8)):
        case.save(tmp_path)
        cut = 2 * RATE + np.argmax(abs(case.clean[2 * RATE:3 * RATE]))
        noisy, clean = case.noisy[cut:cut + RATE], case.clean[cut:cut + RATE]
        usual_db = decibels(noisy - clean, suppressed(tmp_path, *mode)[cut:cut + RATE] - clean)
        for before in case.noisy[:0], np.pad(case.noisy[:cut], (0, 20 * RATE)):
            output = suppressed(tmp_path, *mode, sound=np.concatenate([before, case.noisy[cut:]]))[len(before):][:RATE]
            losses_db.append(usual_db - decibels(noisy - clean, output - clean))
    assert max(np.mean(losses_db[::2]), np.mean(losses_db[1::2])) < 2


def test_it_says_so_if_it_finds_nothing(tmp_path):
    mixture("knock", 4, level=0).save(tmp_path)
    assert "Found no clear transient" in pinna("suppress", "noisy.wav", "out.wav", cwd=tmp_path).stderr


@pytest.mark.optimised
@pytest.mark.parametrize("mode", [EXAMPLES + STREAM, STREAM], ids=["examples", "blind"])
@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_stream_is_causal(tmp_path, mode, rate):
    case = mixture("keyboard", 1.5)
    case.save(tmp_path)
    sound = resample_poly(case.noisy, rate, RATE)
    before = suppressed(tmp_path, *mode, sound=sound, rate=rate)
    hop = 4 * (rate // 500)
    for change in (case.starts[2] * rate // RATE + 3 * hop) // hop * hop - 1, rate + 7:  # the first is the worst case
        changed = np.concatenate([sound[:change], np.random.default_rng(0).uniform(-0.5, 0.5, len(sound) - change)])
        first_difference = np.argmax(suppressed(tmp_path, *mode, sound=changed, rate=rate) != before)
        assert change - 0.048 * rate <= first_difference <= change


@BLIND_MODES
def test_events_are_timed_and_clustered_across_blocks(tmp_path, mode):
    frames, rng = 8 * RATE, np.random.default_rng(1)
    pieces = [track(kind, frames // 2, 3, rng) for kind in ("metronome", "knock") * 4]
    starts = [[start + i * frames // 2 for start in piece[1]] for i, piece in enumerate(pieces)]
    transients = 0.4 * np.concatenate([piece[0] for piece in pieces])
    clean = 0.5 * speech(4 * frames, 0)
    noisy = clean + transients + rng.normal(0, 0.002, len(clean))
    output = suppressed(tmp_path, *mode, sound=noisy)

    found, _ = events(tmp_path)
    ticks, knocks = (sum(hits(found, sum(starts[kind::2], [])), []) for kind in (0, 1))
    assert len(ticks) + len(knocks) == sum(map(len, starts)) > 0.85 * len(found)
    assert np.mean([event["cluster"] == ticks[0]["cluster"] for event in ticks]) > 0.85
    assert not {event["cluster"] for event in ticks} & {event["cluster"] for event in knocks}
    assert np.median([event["length_s"] for event in ticks]) < 0.04 < np.median([event["length_s"] for event in knocks])
    seam = slice(59 * RATE // 2, 61 * RATE // 2)
    assert decibels(clean[seam], (output - clean)[seam]) > decibels(clean[seam], (noisy - clean)[seam]) + 3


def treble(sound):
    """At 48 kHz, a copy of the sound's top octave that lies from 9 to 13 kHz and from 21 kHz on."""
    octave = resample_poly(sosfiltfilt(butter(8, 4000, "high", fs=RATE, output="sos"), sound), 3, 1)
    return octave * np.cos(2 * np.pi * 17000 / 48000 * np.arange(len(octave)))


@ALL_MODES
def test_the_full_band_is_kept_and_cleaned(tmp_path, mode):
    case = mixture("keyboard", 4)
    case.save(tmp_path)
    output = suppressed(tmp_path, *mode, sound=resample_poly(case.noisy, 3, 1) + treble(case.noisy), rate=48000)
    speech_kept, transient_kept = (output @ part / (part @ part) for part in map(treble, (case.clean, case.transient)))
    assert speech_kept > 0.8 and transient_kept < 0.3

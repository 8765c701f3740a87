"""Voices, music, machines and struck things from Debian's packages, at 16 kHz:  debian_sounds.py PICKLE

The tests and the benchmark use other voices (pocketsphinx-testdata, alsa-utils), other music (drascula-music,
singularity-music, lomiri-sounds) and other keys."""

import io
import pickle
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable

import numpy as np
import soundfile as sf
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.signal import resample_poly

RATE = 16000
BLOW_RATE = 2 * RATE  # so that a blow that is slowed down still has a treble
SHARE = Path("/usr/share")
FILLETS = SHARE / "games/fillets-ng"
TUNES, TUNE_SECONDS = 600, 8
DRUM_CHANNEL = 9

Sound = NDArray[np.float32]
Note = tuple[float, float, int, int, int]  # its start and length in seconds, MIDI channel, key and velocity


@dataclass
class Recordings:
    talkers: list[list[Sound]]  # each one's sentences
    word_sayers: list[list[Sound]]  # each one's single words
    synthesisers: list[list[Sound]]
    music: list[Sound]
    tunes: list[Sound]  # of a few instruments each
    machines: list[Sound]  # and wind and water
    keyboards: list[list[Sound]]  # each one's blows, at BLOW_RATE
    things: list[list[Sound]]


def read(source: Path | io.BytesIO, most_seconds: float = 90, rate_hz: int = RATE) -> Sound:
    with sf.SoundFile(source) as file:
        sound = file.read(int(most_seconds * file.samplerate), "float32", always_2d=True)[:, 0]
        return np.asarray(resample_poly(sound - sound.sum() / max(len(sound), 1), rate_hz, file.samplerate), np.float32)


def read_g722(paths: list[Path]) -> Sound:
    """The files have no header, so they decode as one."""
    command = ["ffmpeg", "-v", "error", "-f", "g722", "-i", "-", "-f", "f32le", "-"]
    coded = b"".join(path.read_bytes() for path in paths)
    return np.frombuffer(subprocess.run(command, input=coded, capture_output=True, check=True).stdout, np.float32)


def read_ufoai(prefixes: tuple[str, ...], rate_hz: int) -> dict[str, Sound]:
    with zipfile.ZipFile(next(SHARE.glob("games/ufoai/base/*.pk3"))) as archive:
        names = [name for name in sorted(archive.namelist()) if name.removeprefix("sound/").startswith(prefixes)]
        return {name: read(io.BytesIO(archive.read(name)), 30, rate_hz) for name in names if name.endswith(".ogg")}


def found(*patterns: str) -> list[Path]:
    return sorted(path for pattern in patterns for path in SHARE.glob(pattern))


def energies(sound: Sound) -> Sound:
    """Of each 256 samples."""
    return np.asarray(np.square(sound[:len(sound) // 256 * 256]).reshape(-1, 256).mean(axis=1))


def speaker(clips: Iterable[Sound], most_seconds: float) -> list[Sound]:
    """The clips whose background lies 35 dB down, at one level, and without their long silences or the clicks of
    starting and stopping."""
    kept: list[Sound] = []
    for clip in clips:
        energy = energies(clip)
        if len(energy) > 15 and np.quantile(energy, 0.95) > 3000 * np.quantile(energy, 0.05):
            lasting = median_filter(energy, 7, mode="constant")
            loud = np.flatnonzero(lasting >= lasting.max() / 3000)
            clip = clip[256 * max(loud[0] - 6, 0):256 * (loud[-1] + 10)]
            fade = np.minimum(np.arange(len(clip), dtype=np.float32) / 200, 1)
            kept.append(clip * fade * fade[::-1] / clip.std())
        if sum(map(len, kept)) > most_seconds * RATE:
            break
    return kept


def grouped(paths: Iterable[Path], key: Callable[[Path], object]) -> list[list[Path]]:
    groups = defaultdict(list)
    for path in sorted(paths):
        groups[key(path)].append(path)
    return list(groups.values())


def talkers() -> list[list[Sound]]:
    def role(path: Path) -> tuple[str, str]:
        letter = path.stem.split("-")[-2]
        return path.parent.name, letter if letter in ("m", "v") else f"others {ord(letter[0]) % 3}"

    lines = [path for language in ("cs", "nl") for path in FILLETS.glob(f"sound/*/{language}/*-?-*.ogg")]
    groups = grouped((path for path in lines if path.stem.count("-") == 2), role)
    groups.append(found("festival/voices/russian/*/wav/*.wav"))
    voices = [speaker(map(read, paths), 1500) for paths in groups]
    for paths in grouped(found("asterisk/sounds/*_*_*/[ac-z]*.g722"), lambda path: path.parent):
        prompts = [path for path in paths if path.stat().st_size > 12000]
        ends = np.cumsum([2 * path.stat().st_size for path in prompts])
        voices.append(speaker(np.split(read_g722(prompts), ends), 1500))
    return [clips for clips in voices if len(clips) > 20]


def word_sayers() -> list[list[Sound]]:
    groups = grouped(found("tuxpaint/stamps/**/*_desc_??.ogg"), lambda path: path.stem[-2:])
    groups += grouped(found("klettres/*/*/*.ogg"), lambda path: path.parents[1])
    groups += grouped(found("ktuberling/sounds/*/*.[ow]*", "games/hedgewars/Data/Sounds/voices/*/*.ogg"),
                      lambda path: path.parent)
    voices = [speaker(map(read, paths), 600) for paths in groups if paths[0].parent.name != "Robot"]
    return [clips for clips in voices if len(clips) > 10]


def synthesisers(rng: Generator, scratch: Path) -> list[list[Sound]]:
    sentences = [text for text in (SHARE / "common-licenses/GPL-3").read_text().split(".") if 40 < len(text) < 200]
    wave = scratch / "said.wav"
    commands = [["flite", "-voice", voice, "-o", str(wave), "-t"] for voice in ("kal16", "awb", "rms", "slt")]
    commands += [["espeak-ng", "-w", str(wave), "-p", str(rng.integers(20, 90)), "-v", voice, "--"]
                 for voice in ("en", "en-us+f3", "de+m3", "fr+f2", "es+klatt", "sv+m7", "hi+f4")]

    def say(command: list[str]) -> Sound:
        subprocess.run([*command, sentences[rng.integers(len(sentences))]], check=True)
        return read(wave)

    return list(filter(None, (speaker((say(command) for _ in range(20)), 90) for command in commands)))


def music() -> list[Sound]:
    paths = found("games/fillets-ng/music/*.ogg", "games/fillets-ng/sound/*/en/*music.ogg", "hyperrogue/music/*.ogg",
                  "games/colobot/music/*.ogg", "games/wesnoth/*/data/core/music/*.ogg", "sonic-pi/samples/guit_*.flac")
    pieces = [read(path, 70) for path in paths]
    pieces += [read_g722([path])[:150 * RATE] for path in found("asterisk/moh/[mr]*.g722")[1:]]
    return [piece / piece.std() for piece in pieces if piece.any()]


def compose(rng: Generator) -> list[Note]:
    """A melody, and perhaps chords, a bass and drums, on channels 0, 1, 2 and the drums' own."""
    beat_s, tonic = rng.uniform(0.11, 0.5), int(rng.integers(48, 84))
    beats = np.arange(int((TUNE_SECONDS - 1) / beat_s))
    scale = tonic + np.array([0, 2, 4, 5, 7, 9, 11, 12, 14, 16])
    parts = [(0, 1, [0])] + [part for part in [(1, 4, [-12, -8, -5]), (2, 2, [-24])] if rng.random() < 0.3]
    notes = [(beat * beat_s, every * beat_s * rng.uniform(0.6, 1), channel, int(key + step), int(rng.integers(70, 120)))
             for channel, every, steps in parts for beat, key in zip(beats[::every], rng.choice(scale, len(beats)))
             if rng.random() < 0.8 for step in steps]
    if len(parts) > 1 and rng.random() < 0.7:
        for key, every, first in (36, 4, 0), (rng.choice([37, 38, 39, 40]), 4, 2), (rng.choice([42, 51, 54, 70]), 1, 0):
            notes += [(beat * beat_s, 0.1, DRUM_CHANNEL, key, int(rng.integers(70, 120)))
                      for beat in beats[first::every]]
    return notes


def perform(pieces: list[tuple[list[int], list[Note]]], seconds: int, rate_hz: int, scratch: Path) -> list[Sound]:
    """Each piece has its channels' General MIDI programs and its notes, and is cut off after so many seconds."""
    messages: list[tuple[float, list[int]]] = []
    for index, (programs, notes) in enumerate(pieces):
        start_s = index * seconds
        messages += [(start_s, [0xB0 + channel, 120, 0]) for channel in range(DRUM_CHANNEL + 1)]
        messages += [(start_s, [0xC0 + channel, program]) for channel, program in enumerate(programs)]
        for at_s, length_s, channel, key, velocity in notes:
            messages += [(start_s + 0.05 + at_s + later_s, [0x90 + channel, key, strength])
                         for later_s, strength in ((0, velocity), (length_s, 0))]
    messages = sorted(messages, key=lambda message: message[0]) + [(len(pieces) * seconds, [0xFF, 0x2F, 0])]
    waits_ms = np.diff([0] + [round(1000 * time_s) for time_s, _ in messages]).tolist()
    track = b"".join(bytes([0x80 | wait >> 7, wait & 0x7F, *data]) for wait, (_, data) in zip(waits_ms, messages))
    (scratch / "tunes.mid").write_bytes(struct.pack(">4sI3H4sI", b"MThd", 6, 0, 1, 500, b"MTrk", len(track)) + track)
    subprocess.run(["fluidsynth", "-niq", "-R0", "-C0", "-r", str(BLOW_RATE), "-O", "float", "-F", "tunes.wav",
                    SHARE / "sounds/sf2/FluidR3_GM.sf2", "tunes.mid"], cwd=scratch, check=True)
    return np.split(read(scratch / "tunes.wav", len(pieces) * seconds, rate_hz), len(pieces))


def tunes(rng: Generator, scratch: Path) -> list[Sound]:
    """Struck and plucked instruments lead most often, being the likeliest to be taken for blows."""
    plain = [program for program in range(112) if program not in (52, 53, 54, 85, 91)]  # those are voices
    leads = plain + 6 * [*range(8, 16), 45, 46, 108, 114] + 2 * [*range(8), *range(24, 29)]
    pieces = [([rng.choice(leads), rng.choice(plain), rng.integers(32, 40)], compose(rng)) for _ in range(TUNES)]
    return [tune / tune.std() for tune in perform(pieces, TUNE_SECONDS, RATE, scratch) if tune.any()]


def machines() -> list[Sound]:
    names = ("alien-gen", "alien-vent", "alien_eng", "alienmach", "alienpow", "arctic", "dron", "engine", "hum",
             "lights", "machine", "steam", "tv_static", "waterf", "wind")
    sounds = list(read_ufoai(tuple(f"ambience/{name}" for name in names), RATE).values())
    sounds += map(read, found("games/widelands/data/sound/*/benchsaw*", "games/fillets-ng/sound/*/en/*-x-motor.ogg",
                              "games/fillets-ng/sound/*/en/*pracka.ogg", "games/fillets-ng/sound/*/en/*phone?.ogg"))
    return [sound / sound.std() for sound in sounds]


def blows_in(sound: Sound) -> list[Sound]:
    """The stretches that rise at once and soon die away, each from its start on and with a peak of 1."""
    sound = np.pad(sound, (1024, 512))
    energy = energies(sound)
    before = np.maximum(energy[:-3], energy[1:-2])
    onsets = np.flatnonzero((energy[3:] > 60 * before) & (energy[3:] > energy.max() / 100)) + 2
    onsets = onsets[np.diff(onsets, prepend=-99) > 12]
    blows = []
    for piece in np.split(sound, 256 * onsets)[1:]:
        piece = piece[:BLOW_RATE * 3 // 5] / abs(piece[:BLOW_RATE * 3 // 5]).max()
        piece = piece[max(int(np.argmax(abs(piece) > 0.03)) - 16, 0):]
        piece = (piece * np.minimum(np.linspace(4, 0, len(piece)), 1)).astype(np.float32)
        if len(piece) > 400 and np.sum(piece[:min(BLOW_RATE // 8, len(piece) // 2)] ** 2) > 0.85 * np.sum(piece**2):
            blows.append(piece)
    return blows


def thing(paths: Iterable[Path]) -> list[Sound]:
    return [blow for path in paths for blow in blows_in(read(path, 8, BLOW_RATE))]


def keyboards() -> list[list[Sound]]:
    keys = [path for path in found("buckle/wav/*.wav") if not 0x10 <= int(path.stem[:2], 16) < 0x33]
    return [thing(keys), thing(found("games/fillets-ng/sound/linux/en/*.ogg"))]


def things(scratch: Path) -> list[list[Sound]]:
    def name(path: Path) -> tuple[Path, str]:
        return path.parent, "".join(filter(str.isalpha, path.stem))[:18 if "minetest" in path.parts else 7]

    paths = found("hydrogen/data/drumkits/*/*.[wfa][ali][vaf]*", "games/minetest/games/minetest_game/**/*.ogg",
                  "games/widelands/data/sound/[b-w]*/*.ogg", "games/colobot/sounds/*.wav",
                  "hyperrogue/sounds/[ch][li]*.ogg", "games/fillets-ng/sound/*/en/*-x-[ct]*.ogg",
                  "games/fillets-ng/sound/share/sp-impact*", "tuxpaint/stamps/household/**/*[!_]??.ogg",
                  *(f"sonic-pi/samples/{kind}_*.flac" for kind in ("drum", "perc", "tabla", "glitch", "elec")))
    groups = [thing(group[:12]) for group in grouped((path for path in paths if "_desc" not in path.stem), name)]
    steps = read_ufoai(("footsteps", "doors", "impact", "ui", "weapons/reload"), BLOW_RATE)
    groups += [[blow for path in group for blow in blows_in(steps[str(path)])]
               for group in grouped(map(Path, steps), name)]
    drums: list[tuple[list[int], list[Note]]] = [
        ([], [(0.7 * i, 0.5, DRUM_CHANNEL, key, 60 + 30 * i) for i in range(3)]) for key in range(27, 88)]
    groups += map(blows_in, perform(drums, 3, BLOW_RATE, scratch))
    return [blows for blows in groups if blows]


def load(path: Path) -> Recordings:
    return Recordings(*pickle.loads(path.read_bytes()))


def main(path: Path) -> None:
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        path.write_bytes(pickle.dumps([talkers(), word_sayers(), synthesisers(rng, scratch), music(),
                                       tunes(rng, scratch), machines(), keyboards(), things(scratch)]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

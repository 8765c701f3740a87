"""Voices, music and struck things from Debian's packages, at 16 kHz.

The tests and the benchmark use other voices (pocketsphinx-testdata, alsa-utils), other music and other keys."""

import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable

import numpy as np
import soundfile as sf
from numpy.typing import NDArray
from scipy.signal import resample_poly

RATE = 16000
SHARE = Path("/usr/share")
FILLETS = SHARE / "games/fillets-ng"

Sound = NDArray[np.float32]


@dataclass
class Recordings:
    talkers: list[list[Sound]]  # each one's sentences
    word_sayers: list[list[Sound]]  # each one's single words
    music: list[Sound]
    things: list[list[Sound]]  # each one's blows


def read(path: Path, most_seconds: float = 90) -> Sound:
    with sf.SoundFile(path) as file:
        sound = file.read(int(most_seconds * file.samplerate), "float32", always_2d=True)[:, 0]
        return np.asarray(resample_poly(sound - sound.mean(), RATE, file.samplerate), np.float32)


def read_g722(paths: list[Path]) -> Sound:
    """The files have no header, so they decode as one."""
    command = ["ffmpeg", "-v", "error", "-f", "g722", "-i", "-", "-f", "f32le", "-"]
    coded = b"".join(path.read_bytes() for path in paths)
    return np.frombuffer(subprocess.run(command, input=coded, capture_output=True, check=True).stdout, np.float32)


def energies(sound: Sound) -> Sound:
    """Of each 16 ms."""
    return np.asarray(np.square(sound[:len(sound) // 256 * 256]).reshape(-1, 256).mean(axis=1))


def speaker(clips: Iterable[Sound], most_seconds: float) -> list[Sound]:
    """The clips whose background lies 35 dB down, without their long silences and at one level."""
    kept: list[Sound] = []
    for clip in clips:
        energy = energies(clip)
        if len(energy) > 15 and np.quantile(energy, 0.95) > 3000 * np.quantile(energy, 0.05):
            loud = np.flatnonzero(energy > energy.max() / 3000)
            clip = clip[256 * max(loud[0] - 4, 0):256 * (loud[-1] + 8)]
            kept.append(clip / clip.std())
        if sum(map(len, kept)) > most_seconds * RATE:
            break
    return kept


def grouped(paths: Iterable[Path], key: Callable[[Path], object]) -> list[list[Path]]:
    groups = defaultdict(list)
    for path in sorted(paths):
        groups[key(path)].append(path)
    return list(groups.values())


def synthetic_talker(voice: str) -> list[Sound]:
    clips = []
    for sentence in (SHARE / "common-licenses/GPL-3").read_text().split(".")[10:16]:
        wave = subprocess.run(["espeak-ng", "--stdout", "-v", voice, sentence], capture_output=True, check=True).stdout
        clips.append(resample_poly(np.frombuffer(wave[44:], np.int16).astype(np.float32), RATE, 22050))
    return speaker(clips, 30)


def talkers() -> list[list[Sound]]:
    def role(path: Path) -> tuple[str, str]:
        letter = path.stem.split("-")[-2]
        return path.parent.name, letter if letter in ("m", "v") else "others"

    lines = [path for language in ("cs", "nl") for path in FILLETS.glob(f"sound/*/{language}/*-?-*.ogg")]
    groups = grouped((path for path in lines if path.stem.count("-") == 2), role)
    groups.append(sorted(SHARE.glob("festival/voices/russian/*/wav/*.wav")))
    found = [speaker(map(read, paths), 600) for paths in groups]
    for paths in grouped(SHARE.glob("asterisk/sounds/*_*_*/[ac-z]*.g722"), lambda path: path.parent):
        prompts = [path for path in paths if path.stat().st_size > 12000][:200]
        ends = np.cumsum([2 * path.stat().st_size for path in prompts])
        found.append(speaker(np.split(read_g722(prompts), ends), 600))
    return [clips for clips in found if len(clips) > 20]


def word_sayers() -> list[list[Sound]]:
    groups = grouped(SHARE.glob("tuxpaint/stamps/**/*_desc_??.ogg"), lambda path: path.stem[-2:])
    groups += grouped(SHARE.glob("klettres/*/*/*.ogg"), lambda path: path.parents[1])
    groups += grouped(SHARE.glob("ktuberling/sounds/*/*.[ow]*"), lambda path: path.parent)
    found = [speaker(map(read, paths), 240 if len(paths) > 600 else 50) for paths in groups]
    return [clips for clips in found if len(clips) > 20] + [synthetic_talker(voice) for voice in ("en", "en-us+f3")]


def music() -> list[Sound]:
    pieces = [read(path) for name in ("music/*.ogg", "sound/*/en/*music.ogg") for path in sorted(FILLETS.glob(name))]
    pieces += [read(path) for path in sorted(SHARE.glob("sonic-pi/samples/guit_*.flac"))]
    pieces += [read_g722([path])[:150 * RATE] for path in sorted(SHARE.glob("asterisk/moh/[mr]*.g722"))[1:]]
    return [piece / piece.std() for piece in pieces]


def blow(path: Path) -> Sound:
    """From its start on, with a peak of 1."""
    sound = read(path, 1.5)
    sound = sound / (abs(sound).max() + 1e-9)
    sound = sound[max(int(np.argmax(abs(sound) > 0.03)) - 8, 0):][:RATE * 3 // 5]
    return np.asarray(sound * np.minimum(np.linspace(4, 0, len(sound)), 1), np.float32)


def is_short(sound: Sound) -> bool:
    return len(sound) > 200 and np.sum(sound[:RATE // 8] ** 2) > 0.85 * np.sum(sound**2) > 0


def things() -> list[list[Sound]]:
    def name(path: Path) -> tuple[Path, str]:
        return path.parent, "".join(filter(str.isalpha, path.stem))[:18 if "minetest" in path.parts else 7]

    keys = [path for path in sorted(SHARE.glob("buckle/wav/*.wav")) if not 0x10 <= int(path.stem[:2], 16) < 0x33]
    keyboards = [list(map(blow, paths)) for paths in (keys, sorted(FILLETS.glob("sound/linux/en/*.ogg")))]
    patterns = ["hydrogen/data/drumkits/*/*.[wfa][ali][vaf]*", "games/minetest/games/minetest_game/**/*.ogg"]
    patterns += [f"sonic-pi/samples/{kind}_*.flac" for kind in ("drum", "perc", "tabla", "glitch", "elec")]
    groups = grouped((path for pattern in patterns for path in SHARE.glob(pattern)), name)
    others = [list(filter(is_short, map(blow, paths[:12]))) for paths in groups]
    return 12 * keyboards + [blows for blows in others if blows]


def load() -> Recordings:
    return Recordings(talkers(), word_sayers(), music(), things())

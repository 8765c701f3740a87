"""How the built-in classifier of kinds does on recordings that it was not fitted on:  confusions.py BRIDGE RECORDINGS

Each source starts half a second after the classifier, in a random room, and is judged by the likeliest kind in each hop
from 300 ms after its first sound. Every other one is separated, with another source leaking in."""

import sys
from pathlib import Path
from typing import Callable

import debian_sounds
import numpy as np
import soundfile as sf
from debian_sounds import RATE, Sound, energies, found, read
from kind_scenes import HOP, SPEECH, STEADY, TRANSIENT, Program, heard, in_room, whine
from sources import Sources

SCENES, HOPS, LEAD_HOPS, PLAIN_HOPS = 400, 190, 31, 19
FRAMES = HOPS * HOP
SURE = 0.9


def from_first_sound(sound: Sound) -> Sound:
    energy = energies(sound)
    return np.pad(sound[HOP * int(np.argmax(energy > energy.max() / 100)):], (0, FRAMES))[:FRAMES]


def held_out(sources: Sources, program: Program) -> dict[str, tuple[int, Callable[[], Sound]]]:
    rng = sources.rng
    voices = list(map(read, found("pocketsphinx/test/data/[cl]*/*.wav", "sounds/alsa/[FRS]*.wav")))
    voices += [sf.read(path, dtype="float32", samplerate=RATE, channels=1, subtype="PCM_16")[0]
               for path in found("pocketsphinx/test/data/*.raw")]
    keys = [read(path) for path in found("buckle/wav/[12]?-?.wav")]
    music = list(map(read, found("games/singularity/music/*.ogg", "scummvm/drascula/audio/*.ogg")))
    tones = list(map(read, found("sounds/lomiri/ringtones/*.ogg")))
    return {
        "Speech": (SPEECH, lambda: voices[rng.integers(len(voices))]),
        "Simulated voice": (SPEECH, lambda: program.speak(int(rng.integers(1000)), FRAMES)),
        "Typing": (TRANSIENT, lambda: sources.strike(keys, FRAMES)),
        "Simulated blows": (TRANSIENT, lambda: sources.strike(sources.pick(sources.shelf), FRAMES)),
        "Music": (STEADY, lambda: sources.excerpt(music, FRAMES)),
        "Ring tones": (STEADY, lambda: tones[rng.integers(len(tones))]),
        "Simulated motors": (STEADY, lambda: whine(rng, FRAMES)),
        "Simulated fans": (STEADY, lambda: sources.noise(FRAMES)),
    }


def judge(sources: Sources, program: Program, makers: dict[str, tuple[int, Callable[[], Sound]]]) -> None:
    rng = sources.rng
    print(f"{'%':18}{'speech':>10}{'transient':>10}{'steady':>10}{'speech at 300 ms':>18}{'ever sure of speech':>21}")
    for name, (kind, make) in makers.items():
        others = [other for other_kind, other in makers.values() if (other_kind == SPEECH) != (kind == SPEECH)]
        judged, at_onset, sure = [], [], []
        for separated in np.arange(SCENES) % 2 == 1:
            main, leak = (in_room(sources, from_first_sound(maker()), FRAMES)
                          for maker in (make, others[rng.integers(len(others))]))
            main, leak = (np.pad(track, ((LEAD_HOPS, 0), (0, 0))) for track in (main, leak))
            power, labels = heard(rng, kind, main, leak if separated else None, separated)
            probabilities = program.classify(power)[LEAD_HOPS + PLAIN_HOPS:]
            sounding = probabilities[labels[LEAD_HOPS + PLAIN_HOPS:] == kind]
            judged += list(sounding.argmax(axis=1))
            at_onset.append(probabilities[0].argmax() == SPEECH)
            sure.append(np.any(sounding[:, SPEECH] > SURE))
        shares = "".join(f"{100 * share:10.1f}" for share in np.bincount(judged, minlength=3) / len(judged))
        print(f"{name:18}{shares}{100 * np.mean(at_onset):18.1f}{100 * np.mean(sure):21.1f}")


def main(bridge: Path, sounds: Path) -> None:
    sources, program = Sources(debian_sounds.load(sounds), np.random.default_rng(2)), Program(bridge)
    judge(sources, program, held_out(sources, program))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""Running pinna suppress in a folder that holds noisy.wav and examples.wav."""

import json

import pytest
import soundfile as sf
from mixtures import RATE
from program import pinna

EXAMPLES, STREAM = ["--examples=examples.wav"], ["--stream"]
BLIND_MODES = pytest.mark.parametrize("mode", [[], STREAM], ids=["blind", "blind-stream"])
ALL_MODES = pytest.mark.parametrize("mode", [[], STREAM, EXAMPLES, EXAMPLES + STREAM],
                                    ids=["blind", "blind-stream", "examples", "examples-stream"])


def suppressed(folder, *options, sound=None, rate=RATE):
    if sound is not None:
        sf.write(folder / "noisy.wav", sound, rate, "FLOAT")
    pinna("suppress", *options, "--events=events", "noisy.wav", "out.wav", cwd=folder)
    return sf.read(folder / "out.wav")[0]


def events(folder):
    *found, summary = map(json.loads, (folder / "events").read_text().splitlines())
    assert summary["events"] == len(found)
    return found, summary

"""A stand-in sound card for tests and benchmarks, reached through the real libasound as `mic` and `speaker`."""

import os
from pathlib import Path
from typing import Any

from simulated import Talker


class Card:
    """Run pinna with `env=card.env`. Each process starts at stream time 0 and follows the script from its top.

    Settings:
      format, rate, channels  the only ones that the microphone offers; likewise speaker_format and speaker_rate
      capsules, body_m, ...   the microphone's body, as in simulated.py: try **BOARD or **HEAD
      wiring                  a letter for each channel: a capsule's number in hexadecimal, - for zeros, h for hiss,
                              m for the capsules' mean, p for the playback, q for that with hiss; as in "m0123p"
      live_channel            without a wiring, the first capsule's channel; those without a capsule are silent
      ppm                     the error of the microphone's clock
      latency_s               from playback to the loudspeaker, under 2 s
      speed                   times real time; 0 is as fast as it is read. A late reader never causes an overrun.
      seed                    of the room, the same as in tests/aids/simulate.c
      source                  "noise" or a mono 16 kHz file, looped, that sounds in the room in place of the playback
      file                    a file, looped, that the capsules give as it is
      card                    the card's name
      busy                    1 refuses to open

    `converted` is the microphone behind ALSA's plug layer, as with `default` and `plughw:`.
    All that is played goes to the file `played`, as raw floats. Gain control is on while `gain_control` exists.
    """

    def __init__(self, build: Path, folder: Path, **settings: Any) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.script, self.played, self.gain_control = folder / "script", folder / "played", folder / "gain-control"
        self.forget()
        wiring = "-" * settings.get("live_channel", 0) + "0123456789abcdef"[: settings.get("capsules", 1)]
        wiring = settings.get("wiring", wiring.ljust(settings.get("channels", 1), "-"))
        mic = {"format": "S16_LE", "rate": 16000, "seed": 1, "card": "Simulated microphone"} | settings
        mic |= {"script": self.script, "mic_rate": mic["rate"], "wiring": wiring, "channels": len(wiring)}
        speaker = mic | {"channels": 2, "sink": self.played}
        speaker |= {"format": mic.get("speaker_format", "S16_LE"), "rate": mic.get("speaker_rate", 16000)}
        library = {"lib": build / "aids" / "card.so"}
        sections = {
            "pcm_type.room": library,
            "ctl_type.room": library,
            "pcm.mic": {"type": "room"} | mic,
            "pcm.converted": {"type": "plug", "slave.pcm.type": "mmap_emul", "slave.pcm.slave.pcm": "mic"},
            "pcm.speaker": {"type": "room"} | speaker,
            "ctl.mic": {"type": "room", "card": mic["card"], "gain_control": self.gain_control},
        }
        # A listing shows a device's name; opening that name calls the definition before the colon with the rest.
        sections["pcm.'hw:CARD=Room'"] = {"type": "room"}
        sections["pcm.hw"] = {"type": "room", "@args.0": "CARD", "@args.CARD.type": "string"} | mic
        sections["pcm.hw"]["hint.description"] = "Simulated card"
        config = folder / "asound.conf"
        lines = (f'{section}.{key} "{value}"\n' for section, keys in sections.items() for key, value in keys.items())
        config.write_text("".join(lines))
        self.env = os.environ | {"ALSA_CONFIG_PATH": str(config)}

    def at(self, time_s: float, event: str, value: float = 0, text: str = "") -> "Card":
        """Adds to the script, also while pinna runs. An event whose time has passed happens at once.

          azimuth DEGREES         the source jumps there
          turn DEGREES_A_SECOND   and keeps turning until this is 0
          gain FACTOR             of the source or the loudspeaker; 0 mutes it
          background LEVEL        white noise of this standard deviation from now on
          knock LEVEL             the same for 20 ms
          drop FRAMES             lost without notice
          blank FRAMES            replaced by zeros
          overrun, underrun, suspend
          unplug, plug            meanwhile each attempt to open the card counts as a second
        """
        with self.script.open("a") as script:
            script.write(f"{time_s:.6f} {value:.6f} {event} {text}\n")
        return self

    def talker(self, time_s: float, talker: Talker, number: int = 0) -> "Card":
        """From then on, beside the source or the loudspeaker. It replaces the talker of that number, 0 to 3."""
        return self.at(time_s, "talker", number, str(talker))

    def rewire(self, time_s: float, wiring: str) -> "Card":
        return self.at(time_s, "wiring", 0, wiring)

    def forget(self) -> None:
        """Empties the script, between two runs."""
        self.script.write_text("")

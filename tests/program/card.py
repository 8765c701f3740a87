"""A stand-in sound card for tests and benchmarks, reached through the real libasound as `mic` and `speaker`."""

import os
from pathlib import Path
from typing import Any

from simulated import Talker


def board(card: str, wiring: str, places_mm: str, **settings: Any) -> dict[str, Any]:
    return {"card": card, "wiring": wiring, "places_mm": places_mm, "capsules": len(places_mm.split()) // 2} | settings


# Settings that pose as the boards that people buy, by the names of their presets. Lines face azimuth 0.
AC108 = {"format": "S32_LE", "rotations": "2604"}
BOARDS = {
    "respeaker-usb": board("ReSpeaker 4 Mic Array (UAC1.0)", "m0123p", "-32 0 0 -32 32 0 0 32", usb_id="2886:0018"),
    "respeaker-xvf3800": board(
        "reSpeaker XVF3800 4-Mic Array", "mm0123", "33 -33 33 33 -33 33 -33 -33", usb_id="2886:001a"
    ),
    "respeaker-2": board("seeed-2mic-voicecard", "01", "0 29 0 -29"),
    "respeaker-4": board("seeed-4mic-voicecard", "0123", "-40.5 0 0 40.5 40.5 0 0 -40.5", format="S32_LE"),
    "respeaker-6": board(
        "seeed-8mic-voicecard", "012345qq", "-23.2 40.1 -46.3 0 -23.2 -40.1 23.2 -40.1 46.3 0 23.2 40.1", **AC108
    ),
    "respeaker-4-linear": board("seeed-8mic-voicecard", "0123hhqq", "0 74.8 0 24.9 0 -24.9 0 -74.8", **AC108),
    "uma-8": board(
        "micArray RAW SPK", "0123456-", "0 0 0 43 37 21 37 -21 0 -43 -37 -21 -37 21",
        usb_id="2752:001d", format="S32_LE",
    ),
    "matrix-voice": board(
        "MATRIXIO-SOUND", "01234567",
        "0 0 -38.13 3.58 -20.98 32.04 11.97 36.38 35.91 13.32 32.81 -19.77 5 -37.97 -26.57 -27.58", ppm=2688,
    ),
    "ps3-eye": board("USB Camera-B4.09.24.1", "0123", "0 -30 0 10 0 -10 0 30", usb_id="1415:2000"),
    "azure-kinect": board(
        "Azure Kinect Microphone Array", "0123456", "0 0 40 0 20 -35 -20 -35 -40 0 -20 35 20 35",
        usb_id="045e:097e", format="S32_LE", rate=48000,
    ),
    "kinect-360": board("Kinect USB Audio", "0123", "0 113 0 -36 0 -76 0 -113", usb_id="045e:02bb", format="S32_LE"),
}


class Card:
    """Run pinna with `env=card.env`. Each process starts at stream time 0 and follows the script from its top.

    Settings:
      format, rate, channels  the only ones that the microphone offers; likewise speaker_format and speaker_rate
      capsules, body_m, ...   the microphone's body, as in simulated.py: try **BOARD or **HEAD
      places_mm               in place of a ring or a line, x and y of each capsule; try **BOARDS["uma-8"]
      wiring                  a letter for each channel: a capsule's number in hexadecimal, - for zeros, h for hiss,
                              m for the capsules' mean, p for the playback, q for that with hiss; as in "m0123p"
      live_channel            without a wiring, the first capsule's channel; those without a capsule are silent
      rotations               a digit for each start of capture, in a loop: the slots by which all channels move on
      ppm                     the error of the microphone's clock
      latency_s               from playback to the loudspeaker, under 2 s
      speed                   times real time; 0 is as fast as it is read. A late reader never causes an overrun.
      seed                    of the room, the same as in tests/aids/simulate.c
      source                  "noise" or a mono 16 kHz file, looped, that sounds in the room in place of the playback
      file                    a file, looped, that the capsules give as it is
      card, usb_id            the card's name, and an id such as 2886:0018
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
        mixer = {"type": "room", "card": mic["card"], "gain_control": self.gain_control}
        mixer["components"] = f"USB{mic['usb_id']}" if "usb_id" in mic else ""
        library = {"lib": build / "aids" / "card.so"}
        sections = {
            "pcm_type.room": library,
            "ctl_type.room": library,
            "pcm.mic": {"type": "room"} | mic,
            "pcm.converted": {"type": "plug", "slave.pcm.type": "mmap_emul", "slave.pcm.slave.pcm": "mic"},
            "pcm.speaker": {"type": "room"} | speaker,
            "ctl.mic": mixer,
            "ctl.hw": {"@args.0": "CARD", "@args.CARD.type": "string"} | mixer,
        }
        # A listing shows a device's name; opening that name calls the definition before the colon with the rest.
        sections["pcm.'hw:CARD=Room'"] = {"type": "room"}
        sections["pcm.hw"] = {"type": "room", "@args.0": "CARD", "@args.CARD.type": "string"} | mic
        sections["pcm.hw"]["hint.description"] = "Simulated card"
        config = folder / "asound.conf"
        lines = (f'{section}.{key} "{value}"\n' for section, keys in sections.items() for key, value in keys.items())
        config.write_text("".join(lines))
        self.env = os.environ | {"ALSA_CONFIG_PATH": str(config)}
        if "usb_id" in mic:
            self.env["LD_PRELOAD"] = str(library["lib"])
            self.env["ASAN_OPTIONS"] = self.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"

    def at(self, time_s: float, event: str, value: float = 0, text: str = "") -> "Card":
        """Adds to the script, also while pinna runs. An event whose time has passed happens at once.

          azimuth DEGREES         the source jumps there
          turn DEGREES_A_SECOND   and keeps turning until this is 0
          gain FACTOR             of the source or the loudspeaker; 0 mutes it
          background LEVEL        white noise of this standard deviation from now on
          knock LEVEL             the same for 20 ms
          drop FRAMES             lost without notice
          blank FRAMES            replaced by zeros
          late                    the buffer overflows, which stops capture unless ALSA was told to run on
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

"""Plays scenes to random arrays, and keeps the fixes with their errors:  array_scenes.py PINNA FIXES RECORDINGS ROWS

A row has a fix's features, the sigma of its match, its error from the nearest source, and a number for that source."""

import subprocess
import sys
import tempfile
from pathlib import Path

import debian_sounds
import numpy as np
import soundfile as sf
from array_rooms import Device, Places, Room, direction
from debian_sounds import RATE, Sound
from numpy.random import Generator
from scipy import signal
from sources import Sources, gain, log_uniform, played, white

DEVICES, ROOMS, PLACES, SCENES = 600, 2, 6, 14  # places and scenes are for each room
FRAMES, FEATURES = 64 * 512, 24


def hear(response: Sound, sound: Sound) -> Sound:
    heard = signal.oaconvolve(response, sound[None].astype(np.float32), axes=1)[:, :len(sound)]
    return np.asarray(heard / (heard.std() + 1e-20))


def calibrate(pinna: Path, room: Room, folder: Path) -> Path:
    """Types the capsules' places, or trains on a sweep; of a line, on its front."""
    rng, drawn_m = room.rng, room.device.drawn_m
    if rng.random() < 0.4 and (room.device.sphere is None or len(drawn_m) > 3):
        np.savetxt(folder / "capsules.csv", drawn_m, "%.5f", ",", header="x_m,y_m,z_m", comments="")
        return folder / "capsules.csv"
    room.middle_m[:2] = room.size_m[:2] * rng.uniform(0.45, 0.55, 2)
    arm_m, step_deg = min(1.5, 0.4 * room.size_m[1]), rng.choice([15, 20, 30, 45])
    azimuths_deg = np.arange(0, 360, step_deg) if drawn_m[:, 0].any() else np.arange(-90, 91, 15)
    for azimuth_deg in azimuths_deg:
        take = hear(room.response(arm_m * direction(azimuth_deg), 0, 1), white(rng, 3 * RATE // 2))[:, RATE // 2:]
        sf.write(folder / f"{azimuth_deg}.wav", 0.03 * take.T + 1e-3 * white(rng, RATE, len(take)), RATE)
    (folder / "takes.csv").write_text("file,azimuth_deg\n" + "".join(f"{a}.wav,{a}\n" for a in azimuths_deg))
    for command in ["import", str(folder / "takes.csv")], ["train"]:
        subprocess.run([pinna, *command, "--db", folder / "store.db"], capture_output=True)
    return folder / "store.db"


def random_place(room: Room) -> Places:
    rng, is_line = room.rng, not room.device.drawn_m[:, 0].any()
    while True:
        elevation_deg = rng.normal(6, 8) if is_line or rng.random() < 0.8 else rng.uniform(-25, 68)
        distance_m = log_uniform(rng, *((0.7, 4) if rng.random() < 0.9 else (0.15, 0.7)))
        place_m = distance_m * direction(rng.uniform(-1, 1) * (75 if is_line else 180), elevation_deg)
        if room.holds(place_m) and place_m @ place_m > 9 * np.square(room.device.drawn_m).sum(axis=1).max():
            return np.asarray(place_m)


def random_sound(sources: Sources) -> Sound:
    rng, choice = sources.rng, sources.rng.random()
    if choice < 0.22:
        return sources.noise(FRAMES) if choice < 0.18 else sources.excerpt(sources.recordings.machines, FRAMES)
    if choice < 0.32:
        return sources.strike(sources.thing(), FRAMES) if choice < 0.29 else sources.music(FRAMES)
    start = rng.integers(RATE)
    return played(sources.speech(2 * FRAMES, 0.05)[start:start + FRAMES], FRAMES, sources.microphone(FRAMES))


def play_room(room: Room, sources: Sources) -> tuple[list[Sound], list[list[float]]]:
    """The scenes, and the azimuths of each one's sources. A few have none."""
    rng, scenes, truths = room.rng, [], []
    places_m = [random_place(room) for _ in range(PLACES)]
    responses = [room.response(place_m, rng.normal(0, 35) if rng.random() < 0.7 else rng.normal(180, 60),
                               rng.uniform(0.4, 1.3)) for place_m in places_m]
    rumble = np.tile(room.diffuse(FRAMES // 2), 2)
    for _ in range(SCENES):
        chosen = rng.permutation(PLACES)[:rng.choice(4, p=[0.05, 0.5, 0.32, 0.13])]
        scene = gain(rng.uniform(-45, -15)) * white(rng, *rumble.shape)
        background = signal.lfilter([1], [1, -rng.uniform(0, 0.98)], rumble)
        scene += gain(rng.uniform(-50, -3)) * background / background.std()
        for index in chosen:
            scene += gain(rng.normal(0, 3)) * hear(responses[index], random_sound(sources))
        scenes.append(np.clip(scene.T * log_uniform(rng, 0.4, 3), -1, 1) if rng.random() < 0.05 else scene.T)
        truths.append([np.degrees(np.arctan2(places_m[index][1], places_m[index][0])) for index in chosen])
    return scenes, truths


def labelled(fixes: Sound, truths: list[list[float]]) -> Sound:
    """A fix that is ambiguous has the error of its nearer side."""
    true_deg = np.array([truth + [np.nan] * (3 - len(truth)) for truth in truths])[fixes[:, 0].astype(int)]
    sides_deg = np.c_[fixes[:, 1], np.where(fixes[:, 3] > 0.1, fixes[:, 2], np.nan)]
    errors_deg = np.nan_to_num((sides_deg[:, None] - true_deg[..., None] + 180) % 360 - 180, nan=180).reshape(-1, 6)
    nearest = abs(errors_deg).argmin(axis=1)
    error_deg = errors_deg[np.arange(len(fixes)), nearest]
    return np.array(np.c_[fixes[:, 5:], fixes[:, 4], error_deg, 3 * fixes[:, 0] + nearest // 2], np.float32)


def try_device(pinna: Path, fixer: Path, sources: Sources, rng: Generator) -> Sound:
    device = Device(rng)
    rooms = [play_room(Room(rng, device), sources) for _ in range(ROOMS)]
    scenes = [scene for some, _ in rooms for scene in some]
    truths = [truth for _, some in rooms for truth in some]
    with tempfile.TemporaryDirectory() as folder:
        model = calibrate(pinna, Room(rng, device), Path(folder))
        sound = (0.02 * np.array(scenes, np.float32)).tobytes()
        rows = subprocess.run([fixer, model, str(FRAMES)], input=sound, stdout=subprocess.PIPE).stdout
    return labelled(np.frombuffer(rows, np.float32).reshape(-1, 5 + FEATURES), truths)


def main(pinna: Path, fixer: Path, sounds: Path, rows: Path) -> None:
    rng = np.random.default_rng(1)
    sources = Sources(debian_sounds.load(sounds), rng)
    np.savez(rows, *(try_device(pinna, fixer, sources, rng) for _ in range(DEVICES)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

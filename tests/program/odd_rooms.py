"""Rooms of any shape, by the image method with tests for what hides each path (Borish 1984), and a diffuse tail."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import soundfile as sf
from scipy import fft, signal

RATE_HZ, SPEED_M_S, TAPS, FINE = 16000, 343.0, 3072, 8


@dataclass
class Surface:
    """A parallelogram, in metres from the microphone."""

    corner: tuple
    along: tuple
    across: tuple
    reflection: float = 0.7

    def __post_init__(self):
        normal = np.cross(self.along, self.across)
        self.normal = normal / np.linalg.norm(normal)
        self.to_own = np.linalg.inv([self.along, self.across, self.normal])

    def mirror(self, place):
        return place - 2 * (place - self.corner) @ self.normal * self.normal

    def cut(self, starts, ends):
        """Where lines meet the plane, and whether that is within the surface and between their ends."""
        with np.errstate(all="ignore"):  # a line may be parallel to the plane
            start, end = (starts - self.corner) @ self.to_own, (ends - self.corner) @ self.to_own
            share = start[..., 2:] / (start[..., 2:] - end[..., 2:])
            own = (start + share * (end - start))[..., :2]
            inside = ((own >= 0) & (own <= 1) & (share > 1e-6) & (share < 1 - 1e-6)).all(axis=-1)
            return starts + share * (ends - starts), inside


def prism(
    corners: Any, floor_m: float = -1.15, ceiling_m: float = 1.6, floor: float = 0.7, ceiling: float = 0.7
) -> Any:
    walls = [
        Surface((*a, floor_m), (*np.subtract(b, a), 0), (0, 0, ceiling_m - floor_m))
        for a, b in zip(corners, corners[1:] + corners[:1])
    ]
    levels = ((floor_m, floor), (ceiling_m, ceiling))
    return walls + [Surface((-9, -9, z), (18, 0, 0), (0, 18, 0), reflection) for z, reflection in levels]


BOX = [(-2.7, -3.3), (3.6, -3.3), (3.6, 2.5), (-2.7, 2.5)]
ROOMS = {
    "box": prism(BOX),
    "L-shaped": prism([(-2.7, -3.3), (6, -3.3), (6, 0.4), (2.4, 0.4), (2.4, 2.9), (-2.7, 2.9)]),
    "slanted wall": prism([(-2.7, -3.3), (4.3, -3.3), (2.6, 2.5), (-2.7, 2.5)]),
    "sloping ceiling": prism(BOX, ceiling_m=4, ceiling=0) + [Surface((-3, -4, 1), (7, 0, 1.5), (0, 8, 0))],
    "carpet and absorbing ceiling": prism(BOX, floor=0.05, ceiling=0.05),
    "table": prism(BOX) + [Surface((-0.9, -0.6, -0.4), (1.7, 0, 0), (0, 1.2, 0), 0.9)],
}


def paths(surfaces: Any, sources: Any, most_bounces: int) -> Any:
    """For each way to the microphone: its last image, and its gain from each source, which is 0 where it is hidden."""
    for bounces in range(most_bounces + 1):
        for order in product([s for s in surfaces if s.reflection], repeat=bounces):
            images = [np.zeros(3)]
            for surface in order:
                images.append(surface.mirror(images[-1]))
            points, heard = [sources], np.ones(len(sources), bool)
            for surface, image in zip(order[::-1], images[::-1]):
                point, inside = surface.cut(points[-1], image)
                points.append(point)
                heard &= inside
                if not heard.any():
                    break
            else:
                legs = np.array([*points, 0 * sources])
                for surface in surfaces:
                    heard &= ~surface.cut(legs[:-1], legs[1:])[1].any(axis=0)
                yield images[-1], heard * np.prod([surface.reflection for surface in order])


def responses(surfaces: Any, sources: Any, rng: np.random.Generator, most_bounces: int = 3) -> Any:
    """Sources x taps. The sources face the microphone and send 10 dB less backwards."""
    fine = np.zeros((len(sources), TAPS * FINE), np.float32)
    outwards = sources / np.linalg.norm(sources, axis=1, keepdims=True)
    for image, gain in paths(surfaces, sources, most_bounces):
        length_m = np.linalg.norm(image - sources, axis=1)
        behind = (1 + ((image - sources) * outwards).sum(axis=1) / length_m) / 2
        taps = np.rint(length_m / SPEED_M_S * RATE_HZ * FINE).astype(int)
        fine[np.arange(len(sources)), taps] += gain / length_m * 10 ** (-behind / 2)
    # Scatterers that stay where they are, so that the tail changes smoothly with the source's place.
    scatterers, detours_m = rng.uniform(-3, 3, (3000, 3)), rng.uniform(4, 55, 3000)
    gains = rng.normal(0, 0.013, 3000) * np.exp(-detours_m / 20)
    for row, source in zip(fine, sources):
        length_m = np.linalg.norm(scatterers - source, axis=1) + detours_m
        np.add.at(row, np.rint(length_m / SPEED_M_S * RATE_HZ * FINE).astype(int).clip(max=len(row) - 1), gains)
    return fft.irfft(fft.rfft(fine)[:, : TAPS // 2 + 1])


def places(azimuths_deg: Any, distances_m: Any, heights_m: Any = 0.0) -> Any:
    angles = np.radians(azimuths_deg)
    return np.stack(np.broadcast_arrays(distances_m * np.cos(angles), distances_m * np.sin(angles), heights_m), axis=1)


def hear(response: Any, rng: np.random.Generator, seconds: float = 1) -> Any:
    sound = signal.fftconvolve(rng.standard_normal(int(seconds * RATE_HZ) + TAPS, np.float32), response, "valid")
    return 0.02 * (sound / sound.std() + 0.03 * rng.standard_normal(len(sound), np.float32))


def write(folder, sounds):
    folder.mkdir()
    files = [folder / f"{i:04}.wav" for i in range(len(sounds))]
    for file, sound in zip(files, sounds):
        sf.write(file, sound, RATE_HZ)
    return files

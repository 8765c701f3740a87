"""Random microphone arrays in random rooms. Places are in metres from the middle of the array."""

import itertools

import numpy as np
from debian_sounds import RATE, Sound
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, special
from sources import curve, gain, log_uniform, white

SPEED_M_S = 343
EARLY_FRAMES, TAIL_FRAMES, TAIL_DIRECTIONS, SCATTERERS = 1536, 8192, 40, 16
WAVE_NUMBERS = 2 * np.pi * fft.rfftfreq(EARLY_FRAMES, 1 / RATE) / SPEED_M_S
COSINES = 512

Places = NDArray[np.float64]
Spectra = NDArray[np.complex64]


def direction(azimuth_deg: float, elevation_deg: float = 0) -> Places:
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    return np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])


def unit(places: Places) -> Places:
    return np.asarray(places / (np.linalg.norm(places, axis=-1, keepdims=True) + 1e-9))


def delays(lengths_m: Places) -> Spectra:
    phase = np.float32(lengths_m[..., None] * WAVE_NUMBERS)
    return np.asarray(np.cos(phase) - 1j * np.sin(phase), np.complex64)


def rigid_sphere(radius_m: float) -> Spectra:
    """The pressure on it, for each cosine from the side that faces a plane wave (Rayleigh 1904)."""
    size, order = np.maximum(WAVE_NUMBERS * radius_m, 0.05), np.arange(32)[:, None]
    slope = special.spherical_jn(order, size, True) - 1j * special.spherical_yn(order, size, True)
    terms = (2 * order + 1) * 1j ** (order - 1) / (size**2 * slope)
    return np.asarray(special.eval_legendre(order.T, np.linspace(-1, 1, COSINES)[:, None]) @ terms, np.complex64)


def random_shape(rng: Generator) -> tuple[Places, bool]:
    """The capsules' places for a radius of 1, and whether they could lie on a sphere."""
    count, choice = int(rng.choice([3, 4, 4, 4, 5, 6, 7, 8])), rng.random()
    if choice < 0.12:
        return np.outer(np.linspace(-1, 1, rng.choice([2, 2, 4])), [0, 1, 0]), choice < 0.06
    if choice < 0.36:
        corners = np.array(list(itertools.product((-1, 1), repeat=3)))
        corners = corners if count > 5 else corners[corners.prod(axis=1) > 0]
        return unit(corners + rng.normal(0, rng.uniform(0, 0.4), corners.shape)), True
    azimuths_deg = 360 * (np.arange(count) + rng.normal(0, 0.2 * (rng.random() < 0.3), count)) / count
    ring = np.array([direction(azimuth_deg) for azimuth_deg in azimuths_deg])
    if choice < 0.48:
        return np.r_[ring[:7], np.zeros((1, 3))], False
    return (ring * [1, rng.uniform(0.3, 1), 1], False) if choice < 0.58 else (ring, True)


class Device:
    """Capsules in free air or on a sphere. They are not quite where their drawing says, nor quite alike."""

    def __init__(self, rng: Generator):
        shape, is_round = random_shape(rng)
        radius_m = log_uniform(rng, 0.025, 0.1) if rng.random() < 0.65 else log_uniform(rng, 0.1, 0.35)
        self.drawn_m = radius_m * shape
        self.places_m = self.drawn_m + rng.normal(0, radius_m * rng.uniform(0, 0.04), shape.shape)
        self.sphere = rigid_sphere(radius_m) if is_round and radius_m < 0.1 and rng.random() < 0.35 else None
        spread_db = rng.uniform(0, 1)
        self.colours = np.array([gain(rng.normal(0, spread_db)) * curve(rng, len(WAVE_NUMBERS), spread_db)
                                 for _ in shape])

    def hears(self, sources_m: Places) -> Spectra:
        """By source, capsule and bin, beside what the middle would hear if the device were not there."""
        if self.sphere is not None:
            rows = np.rint((unit(sources_m) @ unit(self.places_m).T + 1) * (COSINES - 1) / 2).astype(int)
            return np.asarray(self.sphere[rows] * self.colours)
        middle_m = np.linalg.norm(sources_m, axis=1, keepdims=True)
        own_m = np.linalg.norm(sources_m[:, None] - self.places_m, axis=2)
        return np.asarray(delays(own_m - middle_m) * (middle_m / own_m).astype(np.float32)[..., None] * self.colours)


class Room:
    """Images up to the third order, furniture that scatters, and a diffuse tail that makes up Sabine's energy."""

    def __init__(self, rng: Generator, device: Device):
        self.rng, self.device = rng, device
        self.size_m = log_uniform(rng, 4, 10) * np.array([1, rng.uniform(0.7, 1), 0]) + [0, 0, rng.uniform(2.4, 3.4)]
        self.middle_m = np.r_[self.size_m[:2] * rng.uniform(0.15, 0.85, 2), rng.uniform(0.7, 1.4)]
        self.decay_s = log_uniform(rng, 0.2, 0.9)
        surface_m2 = 2 * self.size_m @ np.roll(self.size_m, 1)
        nepers = 0.161 * self.size_m.prod() / (surface_m2 * self.decay_s)
        self.reverberant = 16 * np.pi / (surface_m2 * np.expm1(nepers))
        self.cells = np.array(list(itertools.product(range(-3, 4), repeat=3)))
        self.cells = self.cells[abs(self.cells).sum(axis=1) < 4]
        walls = np.exp(-3 * nepers * rng.dirichlet(np.full(6, 2.0))) * rng.uniform(0.75, 1, 6)
        bounces = np.c_[abs((self.cells + 1) // 2), abs(self.cells // 2)]
        self.gains = (walls**bounces).prod(axis=1)
        self.furniture_m = rng.uniform(0, 1, (SCATTERERS, 3)) * self.size_m * [1, 1, 0.5] - self.middle_m
        self.tail = self.diffuse(TAIL_FRAMES) * 10 ** (-3 * np.arange(TAIL_FRAMES) / RATE / self.decay_s)

    def diffuse(self, frames: int) -> Sound:
        """Noise from everywhere, by capsule and frame."""
        heard = self.device.hears(100 * unit(self.rng.standard_normal((TAIL_DIRECTIONS, 3))))
        taps = np.roll(fft.irfft(heard), 64)[..., :128]
        noise = fft.rfft(white(self.rng, TAIL_DIRECTIONS, 1, frames))
        sound = fft.irfft((fft.rfft(taps, frames) * noise).sum(axis=0))
        return np.asarray(sound / sound.std())

    def holds(self, place_m: Places) -> bool:
        return bool((abs(self.middle_m + place_m - self.size_m / 2) < self.size_m / 2 - 0.25).all())

    def response(self, place_m: Places, turned_deg: float, directivity: float) -> Sound:
        """By capsule and frame. The source faces so far away from the device. At a directivity of 1 it is a mouth."""
        rng, own_m, mirrored = self.rng, self.middle_m + place_m, self.cells % 2
        images_m = self.cells * self.size_m + np.where(mirrored, self.size_m - own_m, own_m) - self.middle_m
        images_m += rng.normal(0, 0.03, images_m.shape) * abs(self.cells).sum(axis=1, keepdims=True)
        onward_m = np.linalg.norm(self.furniture_m - place_m, axis=1) + 0.3
        leaving = np.r_[-unit(images_m) * (1 - 2 * mirrored), unit(self.furniture_m - place_m)]
        from_m = np.r_[images_m, self.furniture_m]
        distances_m = np.linalg.norm(from_m, axis=1)
        lengths_m = distances_m + np.r_[np.zeros(len(images_m)), onward_m]
        gains = np.r_[self.gains, rng.normal(0, 0.2, SCATTERERS) / onward_m] / np.maximum(distances_m, 0.5)
        early = lengths_m < SPEED_M_S * (EARLY_FRAMES - 256) / RATE

        facing = direction(np.degrees(np.arctan2(-place_m[1], -place_m[0])) + turned_deg)
        narrowness = directivity * 1.1 * np.sqrt(WAVE_NUMBERS / WAVE_NUMBERS[-1])
        paths = (gains[:, None] * np.exp(np.outer(leaving @ facing - 1, narrowness))).astype(np.float32)[early]
        paths = paths * delays(lengths_m[early] + 0.7)
        response = np.zeros_like(self.tail)
        response[:, :EARLY_FRAMES] = fft.irfft((paths[:, None] * self.device.hears(from_m[early])).sum(axis=0))

        radiated = -np.expm1(-4 * narrowness - 1e-6) / (4 * narrowness + 1e-6)
        echoes = np.square(gains[early]).sum() - 1 / (place_m @ place_m)
        since_s = np.arange(TAIL_FRAMES) / RATE - (np.linalg.norm(place_m) + 0.7) / SPEED_M_S
        colour = np.interp(np.linspace(0, 1, TAIL_FRAMES // 2 + 1), np.linspace(0, 1, len(radiated)), radiated)
        signs = np.repeat(rng.choice([-1, 1], TAIL_FRAMES // 256), 256)  # so that each source has a tail of its own
        tail = self.tail * signs * np.clip(since_s / 0.03, 0, 1)
        tail *= np.sqrt(max(self.reverberant - echoes, 0.3 * self.reverberant) * len(tail) / np.square(tail).sum())
        return np.asarray(response + fft.irfft(fft.rfft(tail) * np.sqrt(colour)), np.float32)

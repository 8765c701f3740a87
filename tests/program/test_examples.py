"""The papers' examples, through pinna embed. With -s they print the figures of docs/method/examples.md."""

import numpy as np
from scipy import signal, stats

from embedding import embed, explained, with_clouds


def picture(angle, random):
    """24 x 24 noisy pixels of a lopsided cluster of balls on a turntable, seen from a little above."""
    balls = np.array([[0.6, 0, -0.4], [-0.3, 0.5, 0], [0, -0.55, 0.5], [0.2, 0.2, 0.7], [0, 0, -0.6]])
    turned = (balls[:, 0] + 1j * balls[:, 1]) * np.exp(1j * angle)
    across, up = np.meshgrid(*2 * [np.linspace(-1, 1, 24)])
    spots = [np.hypot(across - at.real, up - height - at.imag / 3) for at, height in zip(turned, balls[:, 2])]
    return np.exp(-((np.array(spots) / 0.25) ** 2)).max(axis=0).ravel() + random.normal(0, 0.03, 24 * 24)


def test_shuffled_pictures_of_a_turning_object_come_back_in_order():
    random = np.random.default_rng(1)
    places = random.permutation(15)
    coordinate = embed([picture(np.radians(12 * place), random) for place in places], "--dimensions", 1)[:, 0]
    assert list(places[np.argsort(coordinate)]) in (list(range(15)), list(range(14, -1, -1)))


def autocorrelation(radius, angle, lags=8):
    """Of white noise through two poles at radius * exp(+-i angle), from its spectrum; 1 at lag 0, which is left out."""
    spectrum = np.abs(np.fft.rfft([1, -2 * radius * np.cos(angle), radius**2], 512)) ** -2.0
    lagged = np.fft.irfft(spectrum)
    return lagged[1 : lags + 1] / lagged[0]


def test_the_pseudo_inverse_recovers_an_autoregressive_system_where_the_euclidean_metric_fails():
    random = np.random.default_rng(1)
    states = random.uniform(0, 1, (400, 1, 2)) * [1, 0.8] + random.normal(0, 0.005, (400, 24, 2))
    clouds = np.array([[autocorrelation(0.2 + 0.75 * a, 0.3 + 2.5 * b) for a, b in cloud] for cloud in states])
    truth, options = np.concatenate(states), ["--cloud", 1, "--dimensions", 2]
    intrinsic = explained(truth, embed(with_clouds(clouds), *options, "--metric", "pseudo-inverse"))
    euclidean = explained(states.mean(axis=1), embed(clouds.mean(axis=1), "--dimensions", 2))
    print(f"radius and angle explained: pseudo-inverse {intrinsic}, Euclidean {euclidean}")
    assert intrinsic.min() > 0.95  # the eigenvectors are half cosines, of which a line explains 0.986
    assert euclidean.min() < 0.6


def test_a_telegraph_signal_is_denoised_with_its_edges_intact():
    random = np.random.default_rng(1)
    clean = np.repeat(np.cumsum(random.integers(1, 3, 40)) % 3 - 1, 25)
    noisy = clean + random.normal(0, 0.2, len(clean))
    patches = np.c_[np.roll(noisy, 1), noisy, np.roll(noisy, -1)]
    nonlocal_ = embed(patches, "--filter", "nonlocal", "--steps", 10, "--neighbours", 200, "--scale", 0.1)[:, 1]
    low_pass = np.convolve(noisy, signal.firwin(21, 0.1), "same")
    at_edge = np.roll(clean, 1) != np.roll(clean, -1)
    everywhere, edges = (
        [np.sqrt(np.mean((estimate - clean)[where] ** 2)) for estimate in (noisy, low_pass, nonlocal_)]
        for where in (slice(None), at_edge)
    )
    print(f"RMS error of noisy, low pass and non-local: {everywhere}; beside the edges {edges}")
    assert everywhere[2] < everywhere[0] / 3
    assert edges[2] < edges[0] < edges[1] / 2


def test_noise_around_a_constant_shrinks_at_the_rate_of_the_first_eigenvalue():
    """For unit Gaussian noise and the kernel exp(-d^2 / S), psi_1 is the sample itself, with eigenvalue 2 / (2 + S)."""
    samples, scale = 5 + stats.norm.ppf((np.arange(500)[:, None] + 0.5) / 500), 1.0  # free of sampling error
    options = ["--neighbours", 499, "--scale", scale, "--alpha", 0]
    spread = [embed(samples, *options, "--filter", "nonlocal", "--steps", steps).std() for steps in (2, 6)]
    coordinate, bare = (embed(samples, *options, "--dimensions", 1, "--time", time) for time in (1, 0))
    rate, eigenvalue = (spread[1] / spread[0]) ** (1 / 4), coordinate.std() / bare.std()
    print(f"rate {rate}, first eigenvalue {eigenvalue}")
    assert abs(rate - eigenvalue) < 0.01
    assert abs(eigenvalue - 2 / (2 + scale)) < 0.01

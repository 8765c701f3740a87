"""From the network's answers to sound, and how far that is from what is wanted."""

import torch
from scenes import BINS, HOP, TAPER, TAPS, WINDOW, Chunk
from torch import Tensor
from torch.nn import functional

LOUDNESS_WEIGHT, DISTURBANCE_WEIGHT, SHARE_WEIGHT = 0.4, 2.0, 5.0  # beside 1 for the waveform's error in dB
BARK = 7 * torch.asinh(torch.arange(BINS) * 31.25 / 650)
BARK_BANDS = (1 - (BARK[:, None] - torch.linspace(1, 22, 42)).abs() / 0.6).clamp(min=0)


def tap_weights(answers: Tensor) -> Tensor:
    """The twin of interpret in network.c. A gain that is taken for all or nothing still has a gradient."""
    share = answers[..., :1].sigmoid()
    gain = share + ((1.02 * share - 0.01).clamp(0, 1) - share).detach()
    return torch.cat([gain, 4 * gain * (1 - gain) * answers[..., 1:TAPS - 1], -gain * answers[..., TAPS - 1:TAPS]], 3)


def weights_by_tap(answers: Tensor) -> Tensor:
    return tap_weights(answers).mT.bfloat16().contiguous()


def mixed(weights: Tensor, taps: Tensor) -> Tensor:
    """The taps' real and imaginary parts come in turn, and so each bin's weight comes twice."""
    return sum(weights[:, :, tap] * taps[:, :, tap] for tap in range(TAPS))


def overlap_add(parts: Tensor) -> Tensor:
    """From real and imaginary parts: by scene, the samples that all four windows cover."""
    windows = torch.fft.irfft(torch.view_as_complex(parts.unflatten(2, (BINS, 2))))
    quarters = (windows * torch.from_numpy(TAPER / 1.5)).split(HOP, 2)
    hops: Tensor = sum(quarter[3 - i:len(parts) - i] for i, quarter in enumerate(quarters))
    return hops.transpose(0, 1).flatten(1)


def power_spectrogram(sound: Tensor) -> Tensor:
    parts = torch.view_as_real(torch.fft.rfft(sound.unfold(1, WINDOW, 2 * HOP) * torch.from_numpy(TAPER)))
    return parts[..., 0] ** 2 + parts[..., 1] ** 2


def disturbance(power: Tensor, wanted_power: Tensor) -> Tensor:
    """Per scene, roughly what PESQ (ITU-T P.862) takes off: the differences in loudness that are not masked, with
    added sound counted again, and the worst moments counted most."""
    heard, wanted = 150 * power @ BARK_BANDS + 30, 150 * wanted_power @ BARK_BANDS + 30
    loudness, wanted_loudness = 0.187 * heard**0.23, 0.187 * wanted**0.23
    unmasked = (loudness - wanted_loudness).abs() - 0.25 * (torch.minimum(loudness, wanted_loudness) - 0.4)
    unmasked, excess = unmasked.clamp(min=0), ((heard + 50) / (wanted + 50)) ** 1.2
    changed = 21 * (unmasked.square().mean(2) + 1e-6).sqrt()
    added = 21 * (unmasked * excess.clamp(max=12) * (excess - 2).clamp(0, 1)).mean(2) + 0.01
    return 0.1 * (changed**4).mean(1) ** 0.25 + 0.031 * (added**4).mean(1) ** 0.25


def sound_errors(error: Tensor, usual_error: Tensor, power: Tensor, wanted_power: Tensor) -> Tensor:
    """The waveform's error counts in proportion until it is several times the usual, so that a missed transient or a
    lost vowel is dear. In the loudness, the faint remains of a click count."""
    loudness_error = ((power + 1e-4).sqrt().sqrt() - (wanted_power + 1e-4).sqrt().sqrt()).square().mean((1, 2))
    return torch.stack([25 * ((1 + error.square().mean(1) / (3 * usual_error)) ** 0.4 - 1),
                        10 * torch.log10(loudness_error + 0.0015), disturbance(power, wanted_power)]).mean(1)


def share_error(logit: Tensor, share: Tensor, power: Tensor) -> Tensor:
    """The cross-entropy of the transient's share, weighted by loudness."""
    loudness = (power + 1e-6).sqrt().sqrt()
    entropy = functional.softplus(logit) - share * logit
    return (entropy * loudness / (loudness.mean((0, 2), keepdim=True) + 0.1)).mean()


def loss(batch: Chunk, answers: Tensor, spreading: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and its terms."""
    weights = torch.compile(weights_by_tap)(answers) @ spreading.repeat_interleave(2, 1).bfloat16()
    cleaned = overlap_add(torch.compile(mixed)(weights, batch.taps))
    errors = torch.compile(sound_errors)(cleaned - batch.wanted, batch.usual_error, power_spectrogram(cleaned),
                                         power_spectrogram(batch.wanted))
    entropy = torch.compile(share_error)(answers[..., TAPS], batch.transient_share, batch.power)
    terms = torch.cat([errors, entropy[None]])
    return terms @ torch.tensor([1, LOUDNESS_WEIGHT, DISTURBANCE_WEIGHT, SHARE_WEIGHT]), terms.detach()

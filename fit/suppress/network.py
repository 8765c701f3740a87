"""A twin of core/suppress/estimate/network.c and dictionary.c that can be differentiated, and its loss."""

from pathlib import Path

import torch
from batches import BANDS, FEATURES, LEADING_FEATURES, STRIDE, Batch
from torch import Tensor, nn

SUMMARY, PAST, FUTURE, CONTEXT, HINTS, FIRST, SECOND = 128, 128, 64, 160, 6, 48, 24


def recognise(rise: Tensor, dictionary: Tensor, origin: Tensor) -> Tensor:
    """The dictionary's mean shape, and how like one of its rows each rise is."""
    cosine = (rise @ dictionary.transpose(1, 2)).amax(2, keepdim=True) / (rise.norm(dim=2, keepdim=True) + 1e-9)
    shape = (8 * dictionary.mean(1, keepdim=True) - 1).expand_as(rise)
    return origin.abs() * torch.cat([shape, -torch.log(1.01 - cosine**2) - 1, origin.expand_as(cosine)], 2)


def recall(power: Tensor, share: Tensor, dictionary: Tensor, origin: Tensor) -> Tensor:
    """The non-local estimate of each row's transient, by the bands in which that is least hidden."""
    loudness = power.sqrt().sqrt() + 1e-9
    weight, guess = share**2 + 0.05, loudness * share.sqrt().sqrt()
    product, energy = (weight * guess) @ dictionary.transpose(1, 2), weight @ (dictionary**2).transpose(1, 2) + 1e-9
    scale = product / energy
    misfit = (1 - scale * product / ((weight * guess**2).sum(2, keepdim=True) + 1e-30)).clamp(min=0) + 0.003
    least = misfit.amin(2, keepdim=True)
    ratio = (torch.softmax(-4 * misfit / least, 2) * scale) @ dictionary / loudness
    difference = 4 * torch.log(ratio + 0.01)
    squashed = difference / (2 + 0.25 * difference.abs())
    planes = [squashed, (-torch.log(least) - 3).expand_as(ratio), origin.expand_as(ratio)]
    return origin.abs()[..., None] * torch.stack(planes, 2)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.summary = nn.Linear((LEADING_FEATURES + 1) * BANDS + 2, SUMMARY)
        self.past = nn.GRU(SUMMARY, PAST)
        self.future = nn.GRU(SUMMARY, FUTURE)
        self.context = nn.Linear(SUMMARY + PAST + FUTURE, CONTEXT)
        self.hints = nn.Linear(CONTEXT, HINTS * BANDS)
        self.first = nn.Linear(FEATURES + HINTS + 3, FIRST)
        self.second = nn.Linear(FIRST, SECOND)
        self.shares = nn.Linear(SECOND, 2)
        for layer in self.past, self.future:  # some units start with a long memory
            layer.bias_hh_l0.data[layer.hidden_size:2 * layer.hidden_size] = torch.linspace(-1, 3, layer.hidden_size)

    def forward(self, batch: Batch, state: Tensor, whole: int) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of the two shares and of the first guess, and the state. The first scenes see their future."""
        origin = batch.origin[:, None, None]
        inputs = torch.cat([batch.leading.flatten(2), recognise(batch.rise, batch.dictionary, origin)], 2)
        summary = self.summary(inputs).relu_().transpose(0, 1).contiguous()
        past, state = self.past(summary, state * batch.going_on[:, None])
        future = self.future(summary[:, :whole].flip(0))[0].flip(0)
        future = nn.functional.pad(future[::STRIDE], (0, 0, 0, len(origin) - whole))
        context = self.context(torch.cat([summary[::STRIDE], past[::STRIDE], future], 2).transpose(0, 1)).relu_()
        hints = self.hints(context).unflatten(2, (HINTS, BANDS))
        recalled = recall(batch.power, hints[:, :, 0].detach().sigmoid(), batch.dictionary, origin)
        logits = []
        for features, hint, extra in zip(batch.features.split(2), hints.split(2), recalled.split(2)):  # in the cache
            bands = torch.cat([features, hint, extra], 2).transpose(2, 3).flatten(0, 2)
            logits.append(self.shares(self.second(self.first(bands).relu_()).relu_()))
        return torch.cat(logits).T.reshape(2, *batch.power.shape), hints[:, :, 0], state.detach()

    def save(self, path: Path) -> None:
        """Each layer in the order above: a scale and a bias per output, as floats, then bytes, input by input."""
        tensors = [parameter.detach() for parameter in self.parameters()]
        pairs = zip((t for t in tensors if t.dim() == 2), (t for t in tensors if t.dim() == 1))
        with path.open("wb") as file:
            for weights, bias in pairs:
                scale = weights.abs().amax(1) / 127
                file.write(torch.cat([scale, bias]).numpy().astype("<f4").tobytes())
                file.write((weights.T / scale).round().to(torch.int8).contiguous().numpy().tobytes())


def error_db(gain: Tensor, xx: Tensor, xs: Tensor, ss: Tensor, widths: Tensor) -> Tensor:
    """Per scene, the power of gain X - S. Less than 35 dB under the usual power of S counts for little."""
    return 10 * torch.log10(((gain * (gain * xx - 2 * xs) + ss) @ widths).mean(1).clamp(min=0) + 15)


def loss(batch: Batch, logits: Tensor, guess: Tensor, widths: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and the gain in SNR per scene. The loss adds to the waveform's error that of the loudness, in which
    faint remains of a click count, and asks less of the transients' share than of the speech's."""
    xx, (xs, ss, xk, kk) = batch.power, batch.truth.unbind(2)
    speech, transient = logits.sigmoid()
    error = error_db(speech, xx, xs, ss, widths)
    kept_error = error_db(1 - transient, xx, xk, kk, widths)
    loudness = (xx + 1e-6).sqrt().sqrt()
    loudness_error = ((speech + 1e-5).sqrt() * loudness - (ss + 1e-6).sqrt().sqrt()) ** 2 @ widths.sqrt()
    tt = (xx - 2 * xk + kk).clamp(min=0)
    share, weight = tt / (tt + kk + 1e-6), loudness / (loudness.mean((1, 2), keepdim=True) + 0.1)
    entropy = sum(nn.functional.binary_cross_entropy_with_logits(x, share, weight) for x in (guess, logits[1]))
    total = (error + 0.15 * kept_error + 8 * torch.log10(loudness_error.mean(1) + 0.3)).mean() + 4 * entropy
    return total, error_db(torch.ones(()), xx, xs, ss, widths) - error.detach()

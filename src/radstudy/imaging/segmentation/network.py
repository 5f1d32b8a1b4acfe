"""One anisotropic network of Wang et al. 2017 (arXiv 1709.00382), run by torch.

Each layer works through the volume a slice at a time, and in place where it can. So a slice stays
in the processor's cache, one volume of full size is held, and threads can share the slices out
without changing any sum.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import torch
from torch.nn import functional

from radstudy.runtime.arrays import Floats

Slices: TypeAlias = Any  # a tensor of (slice, channel, row, column), stored with its channels last
Layer: TypeAlias = Callable[[Slices], Slices]

_EPSILON = 1e-5
_MOST_THREADS = 8
_MOST_AHEAD = 2 * _MOST_THREADS  # slices that wait to be stored, which would otherwise pile up
_MOST_HELD = 2**21  # voxels; a larger volume between two layers is computed twice, not held


def has_gpu() -> bool:
    return bool(torch.cuda.is_available())


def probabilities(weights: Mapping[str, Floats], scans: Floats, threads: int = 1) -> Floats:
    """For each voxel, the probability that it lies in the network's region.

    `scans` is (slice, row, column, channel), with a multiple of 4 rows and columns. Its first and
    last four slices only give context, and get no result.
    """
    device = "cuda" if has_gpu() else "cpu"
    volume = torch.from_numpy(np.ascontiguousarray(scans, np.float32)).to(device)
    with _one_thread_each(min(threads, _MOST_THREADS) if device == "cpu" else 1) as pool:
        found = _Network(weights, device, pool).run(volume.permute(0, 3, 1, 2))
    return np.asarray(found.cpu().numpy())


@contextmanager
def _one_thread_each(threads: int) -> Iterator[ThreadPoolExecutor]:
    """torch's own threads would make its sums depend on the number of cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(before)


class _Network:
    def __init__(self, weights: Mapping[str, Floats], device: str, pool: ThreadPoolExecutor):
        self.weights = {name: torch.tensor(array, device=device) for name, array in weights.items()}
        self.pool = pool

    def run(self, volume: Slices) -> Slices:
        # The network for enhancing tumour looks closer: it halves the resolution once, not twice.
        close = "pred1/w" in self.weights
        volume = self._stage(volume, 1, dilations=(1, 1))
        if not close:
            volume = self._downsampled(volume, "downsample1")
        volume = self._stage(volume, 2, dilations=(1, 1))
        if close:
            heads = [self._apply(self._convolution("pred1/w"), volume[2:-2])]
        else:
            heads = [self._upsampled(volume[2:-2], "pred_up1")]
        volume = self._downsampled(volume, "downsample2")
        for number, dilations, spare in ((3, (1, 2, 3), 1), (4, (3, 2, 1), 0)):
            volume = self._stage(volume, number, dilations)
            head = self._upsampled(volume[spare : len(volume) - spare], f"pred_up{number - 1}_1")
            heads.append(head if close else self._upsampled(head, f"pred_up{number - 1}_2"))
        final = self._convolution("final_pred/w")
        return self._apply(lambda *parts: final(torch.cat(parts, 1)).softmax(1), *heads)[:, 1]

    def _stage(self, volume: Slices, number: int, dilations: tuple[int, ...]) -> Slices:
        """Residual blocks within each slice, then a convolution across three slices."""
        for block, dilation in enumerate(dilations, 1):
            volume = self._residual_block(volume, f"block{number}_{block}", dilation)
        name = f"fuse{number}_bn_prelu"
        # With three slices' channels side by side, this is a convolution of 1 x 1.
        kernel = self.weights[f"{name}/conv_/w"].flatten(0, 3).T[..., None, None].contiguous()
        fused = self._apply(
            lambda *three: functional.conv2d(torch.cat(three, 1), kernel),
            *(volume[:-2], volume[1:-1], volume[2:]),
            in_place=True,
        )
        return self._normalised(fused, name)

    def _residual_block(self, volume: Slices, name: str, dilation: int) -> Slices:
        first, second = (self._convolution(f"{name}/conv_{n}/w", dilation) for n in (0, 1))
        first_norm = self._norm(name, "0", volume)

        def halfway(part: Slices) -> Slices:
            return first(first_norm(part))

        inner, to_inner = volume, halfway
        if volume[:, 0].numel() <= _MOST_HELD:
            inner, to_inner = self._apply(halfway, volume), _unchanged
        second_norm = self._norm(name, "1", inner, to_inner)

        def block(skipped: Slices, part: Slices) -> Slices:
            result = second(second_norm(to_inner(part)))
            spare = (result.shape[1] - skipped.shape[1]) // 2  # the scans join the middle channels
            result[:, spare : spare + skipped.shape[1]].add_(skipped)
            return result

        return self._apply(block, volume, inner, in_place=True)

    def _downsampled(self, volume: Slices, name: str) -> Slices:
        kernel = self._kernel(f"{name}_bn_prelu/conv_/w")
        halved = self._apply(
            lambda part: functional.conv2d(functional.pad(part, (0, 1, 0, 1)), kernel, stride=2),
            volume,
        )
        return self._normalised(halved, f"{name}_bn_prelu")

    def _upsampled(self, volume: Slices, name: str) -> Slices:
        kernel = self._kernel(f"{name}_bn_prelu/deconv_/w")
        doubled = self._apply(
            lambda part: functional.conv_transpose2d(part, kernel, stride=2)[..., :-1, :-1], volume
        )
        return self._normalised(doubled, f"{name}_bn_prelu")

    def _convolution(self, name: str, dilation: int = 1) -> Layer:
        kernel = self._kernel(name)
        return lambda part: functional.conv2d(part, kernel, padding=dilation, dilation=dilation)

    def _kernel(self, name: str) -> Any:
        """An in-plane kernel, from TensorFlow's order of axes to torch's."""
        kernel = self.weights[name][0].permute(3, 2, 0, 1)
        return kernel.contiguous(memory_format=torch.channels_last)

    def _normalised(self, volume: Slices, name: str) -> Slices:
        return self._apply(self._norm(name, "", volume), volume, in_place=True)

    def _norm(self, name: str, number: str, volume: Slices, before: Layer | None = None) -> Layer:
        """Batch normalisation, then a PReLU, for what the layer `before` makes of the volume.

        The mean and variance are the volume's own: the stored ones were never updated in training.
        """
        moments = self.pool.map(
            lambda part: _moments((before or _unchanged)(part)), volume.split(1)
        )
        mean, square = torch.stack(list(moments)).double().mean(0)
        gamma, beta = (self.weights[f"{name}/bn_{number}/{part}"] for part in ("gamma", "beta"))
        gain = gamma / (square - mean**2 + _EPSILON).sqrt()
        scale, shift = (part.float()[:, None, None] for part in (gain, beta - gain * mean))
        alpha = self.weights[f"{name}/prelu_acti_{number}/alpha"]
        return lambda part: functional.prelu(torch.addcmul(shift, part, scale), alpha)

    def _apply(
        self, layer: Callable[..., Slices], *volumes: Slices, in_place: bool = False
    ) -> Slices:
        """A layer's result for each slice of the volumes; `in_place` of the first, if it fits.

        Results are stored in order, so no slice is replaced while an earlier one may need it.
        """
        output = volumes[0]
        for place, result in enumerate(self._in_order(layer, volumes)):
            if place == 0 and not (in_place and result.shape[1:] == output.shape[1:]):
                shape = (len(output), *result.shape[1:])
                output = torch.empty(shape, device=result.device, memory_format=torch.channels_last)
            output[place] = result[0]
        return output

    def _in_order(
        self, layer: Callable[..., Slices], volumes: Sequence[Slices]
    ) -> Iterator[Slices]:
        waiting: deque[Future[Slices]] = deque()
        for parts in zip(*(volume.split(1) for volume in volumes), strict=True):
            waiting.append(self.pool.submit(layer, *parts))
            if len(waiting) == _MOST_AHEAD:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _moments(part: Slices) -> Any:
    """Each channel's mean and mean square."""
    pixels = part.permute(0, 2, 3, 1).flatten(0, 2)
    return torch.stack([pixels.mean(0), (pixels * pixels).mean(0)])


def _unchanged(part: Slices) -> Slices:
    return part

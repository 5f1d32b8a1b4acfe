"""Deals the frames of a series into volumes, by what was acquired.

Instance numbers and the order of frames are never used: the standard gives them no meaning, and
Philips deals them at random.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from radstudy.cohort.problems import ASIDE
from radstudy.imaging.images.dicom.files import Frame
from radstudy.imaging.images.dicom.traits import Timing, Traits
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.errors import RadstudyError, listing

# A scanner adjusts these a little between the packages of slices of one volume.
_DRIFT = {"echo_time": 0.05, "inversion_time": 0.05, "flip_angle": 0.05, "repetition_time": 0.2}
_COUNTERS = ("time_point", "echo_number")
_NAMES = {"b_value": "b-value", "component": "magnitude or phase"}


def deal_volumes(frames: Sequence[Frame], slices: Ints, planes: Floats) -> Ints:
    """The volume of each frame, given the slice of each and the heights of the slices."""
    kinds = _kinds([frame.traits for frame in frames], len(planes))
    members: dict[Traits, list[int]] = {}
    for index, kind in enumerate(kinds):
        members.setdefault(kind, []).append(index)
    counts = {
        kind: np.bincount(slices[own], minlength=len(planes)) for kind, own in members.items()
    }
    if not all(count.all() for count in counts.values()):
        raise _patchwork(counts, planes)
    volumes, dealt = np.empty(len(frames), int), 0
    for kind in sorted(members, key=_absent_first):
        own = members[kind]
        volumes[own] = dealt + _repeats([frames[n] for n in own], slices[own], planes)
        dealt += int(counts[kind][0])
    return volumes


def _kinds(traits: Sequence[Traits], plane_count: int) -> list[Traits]:
    """The traits, with differences that do not make another volume evened out."""
    distinct = set(traits)
    evened: dict[str, dict[Any, Any]] = {}
    for name, drift in _DRIFT.items():
        rising = sorted({getattr(one, name) for one in distinct} - {None})
        same = evened.setdefault(name, {})
        for lower, higher in pairwise(rising):
            if higher - lower <= drift * higher:
                same[higher] = same.get(lower, lower)
    for name in _COUNTERS:  # which some writers fill with the number of the slice
        values = {getattr(one, name) for one in distinct}
        if len(values) == len(traits) == plane_count > 2:
            evened[name] = dict.fromkeys(values)
    kinds = {
        one: one._replace(
            **{name: same[v] for name, same in evened.items() if (v := getattr(one, name)) in same}
        )
        for one in distinct
    }
    return [kinds[one] for one in traits]


def _absent_first(kind: Traits) -> list[tuple[bool, Any]]:
    """A key to sort by. Of the components, the magnitude comes first."""
    values = kind._replace(component=kind.component.removeprefix("magnitude"))
    return [(value is not None, value) for value in values]


def _repeats(frames: Sequence[Frame], slices: Ints, planes: Floats) -> Ints:
    """For frames of one kind, which repeat of the volume each belongs to."""
    counts = np.bincount(slices)
    usual = int(np.bincount(counts).argmax())
    if (counts > usual).any():
        raise RadstudyError(
            f"a slice is doubled: there are duplicates at {_heights(planes[counts > usual])}. "
            "Remove them."
        )
    if (counts < usual).any():
        raise _missing(planes[counts < usual], usual)
    if usual == 1:
        return np.zeros(len(frames), int)
    for values in _orders(frames):
        if None in values:
            continue
        order = np.array(sorted(range(len(frames)), key=values.__getitem__)).reshape(usual, -1)
        are_whole = all(len(set(slices[volume])) == len(planes) for volume in order)
        if are_whole and all(values[a[-1]] < values[b[0]] for a, b in pairwise(order)):
            return np.argsort(order.ravel()) // len(planes)
    raise RadstudyError(
        f"its slices are doubled: it has {usual} at each position, and no echo time, b-value, "
        "image type or time says which belong together. Remove any duplicates, or put each volume "
        "in a folder of its own."
    )


def _orders(frames: Sequence[Frame]) -> Iterator[list[Any]]:
    """Values by which one repeat might wholly precede the next."""
    for name in _DRIFT:
        yield [getattr(frame.traits, name) for frame in frames]
    for name in Timing._fields:
        yield [getattr(frame.timing, name) for frame in frames]


def _patchwork(counts: Mapping[Traits, Ints], planes: Floats) -> RadstudyError:
    """Why some kind of frame does not cover every slice."""
    if np.sum(list(counts.values()), axis=0).max() > 1:
        sparsest = min(counts.values(), key=np.count_nonzero)
        if 2 * np.count_nonzero(sparsest) > len(planes):
            return _missing(planes[sparsest == 0], len(counts))
    kinds = sorted(counts, key=_absent_first)
    names = _differing(kinds)
    found = "".join(
        f"{ASIDE}{np.count_nonzero(counts[kind])} of {len(planes)} slices: {words}"
        for kind, words in list(zip(kinds, described(kinds), strict=True))[:10]
    )
    return RadstudyError(
        f"its slices do not form whole volumes: they differ in {listing(map(_name, names))}. "
        f"Export the series again, whole, or remove the slices that do not belong.{found}"
    )


def _missing(heights: Floats, volume_count: int) -> RadstudyError:
    return RadstudyError(
        f"a slice is missing at {_heights(heights)} from one of its {volume_count} volumes. "
        "Export the series again."
    )


def _heights(heights: Floats) -> str:
    return f"{listing(f'{height:.1f}' for height in heights)} mm"


def described(volumes: Sequence[Traits]) -> list[str]:
    """What sets each volume apart from the others, in words."""
    names, seen, words = _differing(volumes), Counter[Traits](), []
    for one in volumes:
        seen[one] += 1
        parts = [_value(name, getattr(one, name)) for name in names]
        parts += [f"repeat {seen[one]}"] if not names or seen[one] > 1 else []
        words.append(", ".join(parts))
    return words


def _differing(volumes: Sequence[Traits]) -> list[str]:
    names = [name for name in Traits._fields if len({getattr(v, name) for v in volumes}) > 1]
    return [name for name in names if name != "is_derived"]  # the image type shows it


def _name(trait: str) -> str:
    return _NAMES.get(trait, trait.replace("_", " "))


def _value(trait: str, value: Any) -> str:
    if trait == "component":
        return str(value)
    if isinstance(value, bool) or value in (None, "", ()):
        return f"{'with' if value else 'no'} {_name(trait)}"
    parts = value if isinstance(value, tuple) else (value,)
    return f"{_name(trait)} {'/'.join(p if isinstance(p, str) else f'{p:g}' for p in parts)}"

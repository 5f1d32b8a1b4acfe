"""Seeds that depend on what they are for, never on the order in which work is done."""

from hashlib import blake2b


def derive_seed(seed: int, *purpose: str | int) -> int:
    """A 31-bit seed for one purpose, such as one split of a plan."""
    text = "/".join(str(part) for part in (seed, *purpose))
    return int.from_bytes(blake2b(text.encode(), digest_size=4).digest()) >> 1

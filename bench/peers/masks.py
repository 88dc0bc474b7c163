"""mcdrop's dropout masks, under `Masks::independent`."""

import numpy as np
from numpy.typing import NDArray

WORD = 0xFFFFFFFF
MASKS = 1  # The purpose, which is the last word of every counter.


def philox(key: int, counter: int, domain: int) -> list[int]:
    """Philox4x32-10 (Salmon et al. 2011)."""
    words = [counter & WORD, counter >> 32, domain, MASKS]
    low, high = key & WORD, key >> 32
    for _ in range(10):
        first, second = 0xD2511F53 * words[0], 0xCD9E8D57 * words[2]
        words = [second >> 32 ^ words[1] ^ low, second & WORD, first >> 32 ^ words[3] ^ high, first & WORD]
        low, high = (low + 0x9E3779B9) & WORD, (high + 0xBB67AE85) & WORD
    return words


def mask(seed: int, site: int, draw: int, rate: float, units: int) -> NDArray[np.float32]:
    """0 for each dropped unit, and 1 / (1 - rate) for each kept one."""
    key = seed
    for label in (site, draw):
        high, low, *_ = philox(key, label, 1)
        key = high << 32 | low
    first, second, *_ = philox(key, 0, 0)
    x = np.arange(units, dtype=np.uint32) + np.uint32(first)
    x = (x ^ x >> 17) * np.uint32(0xED5AD4BB) ^ np.uint32(second)
    x = (x ^ x >> 11) * np.uint32(0xAC4C1B51)
    x = (x ^ x >> 15) * np.uint32(0x31848BAB)
    return ((x ^ x >> 14 >= int(rate * 2**32)) / (1 - rate)).astype(np.float32)

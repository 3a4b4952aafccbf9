"""Counter-based random numbers.

Each element is a hash of the seed and its own index in C order, so the stream does not depend on
which thread computes what. The hash is Threefry-2x32 with 20 rounds (Salmon et al., "Parallel
random numbers: as easy as 1, 2, 3"), which only adds, rotates and xors.
"""

import numpy as np


def _low_and_high(number):
    wide = np.uint64(number)
    return np.uint32(wide), np.uint32(wide >> 32)


def _threefry(seed, counter):
    """The low and the high word of the hash."""
    first, second = _low_and_high(seed)
    keys = first, second, first ^ second ^ 0x1BD11BDA
    low, high = _low_and_high(counter)
    low, high = low + first, high + second
    for turn in (1, 2, 3, 4, 5):
        for bits in (13, 15, 26, 6) if turn % 2 else (17, 29, 16, 24):
            low = low + high
            high = (high << bits | high >> 32 - bits) ^ low
        low, high = low + keys[turn % 3], high + (keys[(turn + 1) % 3] + turn)
    return low, high


def _unit_interval(bits, dtype):
    """A number in [0, 1) from as many of the top bits as the type holds exactly."""
    digits = {np.float64: 53, np.float32: 24, np.float16: 11}.get(dtype, 8)
    return dtype(bits >> 8 * bits.dtype.itemsize - digits) * 0.5**digits


def _uniform(seed, index, dtype):
    low, high = _threefry(seed, index)
    return _unit_interval(np.uint64(high) << 32 | low if dtype == np.float64 else high, dtype)


def _normal(seed, index, dtype):
    """Box and Muller's transform. It counts from elsewhere than the same seed's uniform numbers."""
    if dtype == np.float64:
        u, v = _uniform(seed, index + 2**62, dtype), _uniform(seed, index + 2**61, dtype)
    else:
        v, u = [_unit_interval(word, np.float32) for word in _threefry(seed, index + 2**62)]
    # 1 - u is never 0, so its logarithm is finite.
    return dtype(np.sqrt(-2 * np.log(1 - u)) * np.cos(2 * np.pi * v))

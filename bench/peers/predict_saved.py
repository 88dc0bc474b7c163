"""Prints the seconds that a call takes on a saved network, in a process whose memory is mcdrop's alone."""

import sys
import time

import numpy as np

import mcdrop

network, inputs, passes, precision, call = sys.argv[1:]
net, x = mcdrop.load(network), np.load(inputs)
times: list[float] = []
while len(times) < 2 or sum(times) < 0.7:  # The first call also plans and allocates.
    start = time.perf_counter()
    result = getattr(net, call)(x, passes=int(passes), precision="fp32" if precision == "fp32" else "auto")
    times.append(time.perf_counter() - start)
print(sum(times[1:]) / len(times[1:]), times[0], result.precision)

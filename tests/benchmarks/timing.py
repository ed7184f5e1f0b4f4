"""Timing that a busy machine distorts little: contenders take turns, and medians are compared."""

import time
from statistics import median


def timed(action, clock=time.perf_counter):
    started = clock()
    action()
    return clock() - started


def interleaved(samplers, *, least=3, most=200, seconds=2.0):
    """The median of each sampler, over as many rounds as fit into `seconds`. The order alternates."""
    samples = {name: [] for name in samplers}
    deadline = time.monotonic() + seconds
    for done in range(most):
        if done >= least and time.monotonic() > deadline:
            break
        for name in alternating(samplers, done):
            samples[name].append(samplers[name]())
    return {name: median(values) for name, values in samples.items()}


def alternating(names, round_number):
    return list(names)[:: -1 if round_number % 2 else 1]

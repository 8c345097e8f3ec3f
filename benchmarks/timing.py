"""Timing that treats both sides alike."""

import time

from threadpoolctl import threadpool_limits


def best_time(run, repeats=5):
    """The least of several timings, in seconds, after one run to warm up."""
    run()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def peer_time(run, repeats=5):
    """A peer's better time of one thread and two."""
    times = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            times.append(best_time(run, repeats))
    time.sleep(0.3)  # Idle BLAS threads spin for a while, and would slow whoever is timed next.
    return min(times)


def table(header, rows):
    """Print a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)

"""Times queries in Muslin and in a peer, and prints a line for each."""

import statistics
from collections.abc import Callable
from typing import Any

from sql import RUNS, median, timed

Work = Callable[[], Any]


def compare(
    queries: dict[str, tuple[Work, Work]], are_same: Callable[[Any, Any], bool], ratio: Callable[[float, float], float]
) -> tuple[list[str], float, float]:
    """Returns the queries whose answers differ, the ratio of the totals, and the geometric mean of the ratios.

    Muslin comes first in each pair, and in the arguments of both functions.
    """
    print(f"{'ms':<10}{'Muslin':>9}{'first':>9}{'DuckDB':>9}{'first':>9}{'ratio':>7}")
    times, wrong = [], []
    for name, both in queries.items():
        line, answers = [], []
        for work in both:
            first, answer = timed(work)
            line += [median(work, RUNS), first]
            answers.append(answer)
        wrong += [] if are_same(*answers) else [name]
        times.append(line)
        figures = "".join(f"{each:>9.0f}" for each in line)
        print(f"{name:<10}{figures}{ratio(line[0], line[2]):>7.2f}", flush=True)
    ours, _, theirs, _ = totals = [sum(column) for column in zip(*times, strict=True)]
    print(f"{'total':<10}" + "".join(f"{each:>9.0f}" for each in totals))
    return wrong, ratio(ours, theirs), statistics.geometric_mean(ratio(line[0], line[2]) for line in times)

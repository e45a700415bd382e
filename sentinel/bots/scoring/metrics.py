"""The three measures of Giles, Sun and Councill, "Measuring the Web Crawler Ethics" (WWW 2010)."""

import math
from collections import Counter


def compute_content_score(violated_count: int, applicable_count: int) -> float:
    return violated_count / applicable_count if applicable_count else 0.0


def compute_access_score(interval: float | None, delay: float | None) -> float | None:
    if interval is None or delay is None:
        return None
    # 1 / (1 + exp(interval - delay)), arranged so that a long interval cannot overflow.
    exponential = math.exp(-abs(interval - delay))
    return (exponential if interval > delay else 1) / (1 + exponential)


def compute_effective_score(referred: int, crawled: int) -> float:
    return referred / crawled


def compute_median(counts: Counter[int]) -> float | None:
    total, cumulative_count, lower = counts.total(), 0, None
    for value in sorted(counts):
        cumulative_count += counts[value]
        if lower is None and 2 * cumulative_count >= total:
            lower = value
        if lower is not None and 2 * cumulative_count > total:
            return (lower + value) / 2
    return None

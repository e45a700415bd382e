"""BM25 scoring of a page's non-boilerplate text, with a bonus for title matches."""

from math import log
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]
_Score = TypeVar("_Score", float, Scores)

_K1 = 1.2
_B = 0.75
_TITLE_WEIGHT = 2.0
_PRESENCE_SCORE = 0.01  # The only score for a token that occurs in boilerplate alone.


def compute_idf(document_frequency: int, page_count: int) -> float:
    return log(1 + (max(0, page_count - document_frequency) + 0.5) / (document_frequency + 0.5))


def compute_token_score(
    counts: Scores,
    in_title: NDArray[np.bool_],
    text_lengths: Scores,
    title_lengths: Scores,
    text_idf: float,
    title_idf: float,
) -> Scores:
    """Return one token's score for each page.

    `text_lengths` and `title_lengths` are relative to the average. A token that occurs in every title, such as the site
    name, gets no title bonus.
    """
    in_text = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * text_lengths))
    # Cap the title IDF, so that a token that is common in text, such as "how", gains little from rare titles.
    title_weight = _TITLE_WEIGHT * min(title_idf, text_idf + 1)
    scores = text_idf * in_text + title_weight * in_title * (3 / (2 + title_lengths)) + _PRESENCE_SCORE
    return scores.astype(np.float32, copy=False)


def normalize_lengths(lengths: NDArray[Any], page_count: int) -> Scores:
    return lengths.astype(np.float32) / max(1.0, float(lengths.sum()) / max(1, page_count))


def normalize_score(score: _Score) -> _Score:
    """Map `score` monotonically to [0, 1), so that the integer part can encode the match tier."""
    return score / (score + 10)

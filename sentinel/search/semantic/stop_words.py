"""Stop words. A plain query may be a question, and a relevant page need not contain all of its words."""

from crawler.query.nodes import And, Query, Term

STOP_WORDS = frozenset(
    "a about am an and any are as at be been but by can could did do does each for from had has have how i if in "  # noqa: SIM905
    "into is it its many may me much must my no not of on or our should so some than that the their them then there "
    "these they this those to us was we were what when where which who why will with would you your".split()
)


def is_stop_word(term: Term) -> bool:
    return len(term.tokens) == 1 and term.tokens[0].decode() in STOP_WORDS


def get_content_terms(query: Query) -> tuple[Term, ...]:
    """Return the terms of `query` without stop words. Empty if it has an operator, field, prefix or quotes."""
    parts = query.parts if isinstance(query, And) else (query,)
    words = tuple(part for part in parts if isinstance(part, Term) and not (part.field or part.prefix or part.quoted))
    if len(words) < len(parts):
        return ()
    return tuple(word for word in words if not is_stop_word(word)) or words

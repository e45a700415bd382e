"""The syntax tree of a query."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

Field = Literal["", "title", "url"]


class Term(Struct, frozen=True):
    """A word or a phrase. Without a `field`, it is matched in the title and the text."""

    tokens: tuple[bytes, ...]  # normalized
    written: str
    prefix: bool = False  # The last token is a prefix.
    field: Field = ""
    quoted: bool = False


class And(Struct, frozen=True):
    parts: tuple["Query", ...]


class Or(Struct, frozen=True):
    parts: tuple["Query", ...]


class Not(Struct, frozen=True):
    part: "Query"


class ProximityOperator(Struct, frozen=True):
    operator: str  # NEAR, BEFORE or AFTER
    distance: int = 0


class Chain(Struct, frozen=True):
    """Operands joined by proximity operators.

    One occurrence of an inner operand must satisfy both adjacent operators.
    """

    parts: tuple["Query", ...]
    links: tuple[ProximityOperator, ...]


Query = Term | And | Or | Not | Chain


def get_positive_terms(query: Query, negated: bool = False) -> Iterator[Term]:
    """Yield the terms of `query` that are not negated."""
    if isinstance(query, Term):
        if not negated:
            yield query
    elif isinstance(query, Not):
        yield from get_positive_terms(query.part, not negated)
    else:
        for part in query.parts:
            yield from get_positive_terms(part, negated)

"""Query rewriting for engines with fewer operators: the narrowest supported query that loses no match."""

import re
from collections.abc import Collection
from typing import NamedTuple

from crawler.query.nodes import And, Chain, Not, Or, Query, Term
from crawler.query.normalization import normalize_text

MAX_QUERIES = 8
# Whitespace and characters that an engine might parse as operators.
_WORD_SEPARATORS = re.compile(r"""[\s"“”„():*|~^<>=\[\]{}\\/!?]+""")


class _Atom(NamedTuple):
    text: str
    negated: bool = False


_Clause = tuple[_Atom, ...]  # A conjunction. An empty clause matches everything.
_MATCH_ALL: list[_Clause] = [()]


def rewrite_query(query: Query, operators: Collection[str]) -> list[str]:
    """Return the queries that express `query` with only `operators`.

    There are several if the engine cannot express an OR, and none if some matches contain no required term.
    """
    dialect = _Dialect(operators)
    clauses = dialect.build_clauses(query, negated=False)
    if not all(map(_has_positive_atom, clauses)):
        return []
    if "OR" in operators and ("parentheses" in operators or all(len(clause) == 1 for clause in clauses)):
        return [dialect.format_disjunction(clauses)]
    return list(dict.fromkeys(map(dialect.format_clause, clauses)))


class _Dialect:
    def __init__(self, operators: Collection[str]) -> None:
        self._operators = operators

    def build_clauses(self, query: Query, negated: bool) -> list[_Clause]:
        """Return clauses such that every match of `query` (of its negation, if `negated`) satisfies one."""
        if isinstance(query, Not):
            return self.build_clauses(query.part, not negated)
        if isinstance(query, Term):
            return [self._build_negated_clause(query) if negated else self._build_term_clause(query)[0]]
        if isinstance(query, Chain):
            return (
                _MATCH_ALL
                if negated
                else self._build_near_clauses(query) or self.build_clauses(And(query.parts), False)
            )
        parts = [self.build_clauses(part, negated) for part in query.parts]
        return self._build_disjunction(parts) if isinstance(query, Or) != negated else self._build_conjunction(parts)

    def format_clause(self, clause: _Clause) -> str:
        required = (" AND " if "AND" in self._operators else " ").join(atom.text for atom in clause if not atom.negated)
        sign = " -" if "minus" in self._operators else " NOT "
        return required + "".join(sign + atom.text for atom in clause if atom.negated)

    def format_disjunction(self, clauses: list[_Clause]) -> str:
        if len(clauses) == 1:
            return self.format_clause(clauses[0])
        return " OR ".join(
            f"({self.format_clause(clause)})" if len(clause) > 1 else self.format_clause(clause) for clause in clauses
        )

    def _build_disjunction(self, parts: list[list[_Clause]]) -> list[_Clause]:
        clauses = list(dict.fromkeys(clause for part in parts for clause in part))
        fits_in_one = "OR" in self._operators and (
            "parentheses" in self._operators or all(len(clause) == 1 for clause in clauses)
        )
        return clauses if all(clauses) and (fits_in_one or len(clauses) <= MAX_QUERIES) else _MATCH_ALL

    def _build_conjunction(self, parts: list[list[_Clause]]) -> list[_Clause]:
        clauses = _MATCH_ALL
        for part in sorted(parts, key=len):
            if len(part) > 1 and {"OR", "parentheses"} <= set(self._operators) and all(map(_has_positive_atom, part)):
                part = [(_Atom(f"({self.format_disjunction(part)})"),)]
            if len(clauses) * len(part) <= MAX_QUERIES:  # Omitting a condition only widens the query.
                clauses = [tuple(dict.fromkeys(left + right)) for left in clauses for right in part]
        return clauses

    def _build_near_clauses(self, chain: Chain) -> list[_Clause]:
        (link, *other_links), terms = chain.links, [part for part in chain.parts if isinstance(part, Term)]
        if "NEAR" not in self._operators or other_links or link.operator != "NEAR" or len(terms) != 2:
            return []
        sides = [self._build_term_clause(term) for term in terms]
        if not all(is_exact for _, is_exact in sides):
            return []
        return [(_Atom(f" NEAR/{link.distance} ".join(clause[0].text for clause, _ in sides)),)]

    def _build_negated_clause(self, term: Term) -> _Clause:
        """Return a clause that excludes `term`. It is empty unless exact, since excluding more loses matches."""
        clause, is_exact = self._build_term_clause(term)
        return (_Atom(clause[0].text, negated=True),) if is_exact and {"NOT", "minus"} & set(self._operators) else ()

    def _build_term_clause(self, term: Term) -> tuple[_Clause, bool]:
        """Return the clause for `term`, and whether it is a single atom equivalent to `term`."""
        field = next((f"{name}:" for name in (term.field, f"in{term.field}") if name and name in self._operators), "")
        if term.field == "url" and not field:
            return (), False
        words = [word.lstrip("+-").strip(".,;'") for word in _WORD_SEPARATORS.split(term.written.lower())]
        words = [word for word in words if normalize_text(word).strip()]
        is_exact = bool(field) == bool(term.field) and tuple(normalize_text(" ".join(words)).split()) == term.tokens
        if term.prefix and words:
            if "prefix" in self._operators and len(term.tokens) == 1:
                return (_Atom(f"{field}{words[-1]}*"),), is_exact
            words, is_exact = words[:-1], False
        if len(words) > 1 and "phrase" in self._operators:
            return (_Atom(f'{field}"{" ".join(words)}"'),), is_exact
        # An engine may match `e-mail` or `C++` more loosely than the local evaluator.
        return tuple(_Atom(field + word) for word in words), is_exact and len(term.tokens) == len(words) == 1


def _has_positive_atom(clause: _Clause) -> bool:
    return any(not atom.negated for atom in clause)

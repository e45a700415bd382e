"""Parses a query. Operators by descending precedence: NEAR, BEFORE and AFTER; NOT; AND; OR."""

import re
from functools import lru_cache
from typing import NamedTuple, NoReturn

from crawler.query.nodes import And, Chain, Field, Not, Or, ProximityOperator, Query, Term
from crawler.query.normalization import normalize_text, normalize_url_text

MAX_LENGTH = 1000
MAX_TERMS = 64
MAX_NESTING = 20
MAX_DISTANCE = 1000
_DEFAULT_DISTANCE = 10
_EXCERPT_LENGTH = 30

# A quotation mark within a word, as in `27"`, opens no phrase, and the `()` of `print()` is no group.
_LEXEME = re.compile(
    r"""(?P<bracket>[()])
    | (?P<field>(?i:title|url):)
    | (?P<phrase>["“„”][^"“”]*(?P<closed>["“”]\*?)?)
    | (?P<operator>(?:AND|OR|NOT|BEFORE|AFTER|NEAR(?:/[^\s()"]*)?)(?![^\s()"“]))
    | (?P<word>(?:[^\s()]|\(\W?\))+)""",
    re.VERBOSE,
)
_INNER_STAR = re.compile(r"\*(?=[^\W\d])")
_FINAL_STAR = re.compile(r"\w\*+[\"“”]?$|\w[\"“”]\*$")
_PROXIMITY_OPERATORS = ("NEAR", "BEFORE", "AFTER")


class QueryError(ValueError):
    def __init__(self, message: str, query: str, offset: int) -> None:
        excerpt = query[offset : offset + _EXCERPT_LENGTH].strip()
        super().__init__(f"At character {offset + 1} (“{excerpt}”): {message}" if excerpt else message)
        self.error_message, self.query, self.offset = message, query, offset


class _Lexeme(NamedTuple):
    kind: str  # term, field, end, a bracket or an operator
    text: str
    offset: int


@lru_cache(maxsize=256)
def parse_query(text: str) -> Query:
    return _Parser(text).parse_all()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        if len(text) > MAX_LENGTH:
            self.raise_error(f"A query can have up to {MAX_LENGTH:,} characters.", MAX_LENGTH)
        self.lexemes = [lexeme for match in _LEXEME.finditer(text) if (lexeme := self.read_lexeme(match))]
        self.lexemes.append(_Lexeme("end", "", len(text)))
        self.index = self.term_count = 0

    def raise_error(self, message: str, offset: int) -> NoReturn:
        raise QueryError(message, self.text, offset)

    def read_lexeme(self, match: re.Match[str]) -> _Lexeme | None:
        text, offset = match[0], match.start()
        if match["bracket"] or match["operator"]:
            return _Lexeme(text.partition("/")[0], text, offset)
        if match["field"]:
            return _Lexeme("field", text[:-1].lower(), offset)
        if match["phrase"] and not match["closed"]:
            self.raise_error("This quotation mark is never closed.", offset)
        if match["word"] and (star := _INNER_STAR.search(text)):
            self.raise_error("A * can only end a word, as in crawl*.", offset + star.start())
        return _Lexeme("term", text, offset) if normalize_text(text).strip() else None

    @property
    def lookahead(self) -> _Lexeme:
        return self.lexemes[self.index]

    def accept_lexeme(self, *kinds: str) -> _Lexeme | None:
        if self.lookahead.kind not in kinds:
            return None
        self.index += 1
        return self.lexemes[self.index - 1]

    def parse_all(self) -> Query:
        query = self.parse_or("", 0)
        if self.lookahead.kind == ")":
            self.raise_error("This parenthesis was never opened.", self.lookahead.offset)
        return query

    def parse_or(self, field: Field, depth: int) -> Query:
        parts = [self.parse_and(field, depth)]
        while self.accept_lexeme("OR"):
            parts.append(self.parse_and(field, depth))
        return Or(tuple(parts)) if len(parts) > 1 else parts[0]

    def parse_and(self, field: Field, depth: int) -> Query:
        parts = [self.parse_not(field, depth)]
        while self.accept_lexeme("AND") or self.lookahead.kind not in ("OR", ")", "end"):
            parts.append(self.parse_not(field, depth))
        return And(tuple(parts)) if len(parts) > 1 else parts[0]

    def parse_not(self, field: Field, depth: int) -> Query:
        negated = False
        while self.accept_lexeme("NOT"):
            negated = not negated
        query = self.parse_chain(field, depth)
        return Not(query) if negated else query

    def parse_chain(self, field: Field, depth: int) -> Query:
        parts, links = [self.parse_operand(field, depth)], []
        while operator := self.accept_lexeme(*_PROXIMITY_OPERATORS):
            links.append(self.parse_proximity(operator))
            parts.append(self.parse_operand(field, depth))
            if not all(map(_has_position, parts[-2:])):
                message = f"{operator.kind} joins words, phrases and OR groups, but not AND, NOT or url:."
                self.raise_error(message, operator.offset)
        return _build_chain(parts, links) if links else parts[0]

    def parse_proximity(self, operator: _Lexeme) -> ProximityOperator:
        if operator.kind != "NEAR":
            return ProximityOperator(operator.kind)
        _, slash, distance = operator.text.partition("/")
        if slash and not (distance.isdecimal() and 1 <= int(distance) <= MAX_DISTANCE):
            self.raise_error(
                f"NEAR/ takes a number of words from 1 to {MAX_DISTANCE:,}, as in NEAR/3.", operator.offset
            )
        return ProximityOperator("NEAR", int(distance) if slash else _DEFAULT_DISTANCE)

    def parse_operand(self, field: Field, depth: int) -> Query:
        while field_lexeme := self.accept_lexeme("field"):
            field = "url" if field_lexeme.text == "url" else "title"
        if term := self.accept_lexeme("term"):
            return self.parse_term(term, field)
        if not (opening := self.accept_lexeme("(")):
            self.raise_missing_operand()
        if depth == MAX_NESTING:
            self.raise_error(f"Parentheses can be nested up to {MAX_NESTING} deep.", opening.offset)
        query = self.parse_or(field, depth + 1)
        if not self.accept_lexeme(")"):
            self.raise_error("This parenthesis is never closed.", opening.offset)
        return query

    def parse_term(self, lexeme: _Lexeme, field: Field) -> Term:
        self.term_count += 1
        if self.term_count > MAX_TERMS:
            self.raise_error(f"A query can have up to {MAX_TERMS} words and phrases.", lexeme.offset)
        if not (tokens := (normalize_url_text if field == "url" else normalize_text)(lexeme.text).split()):
            self.raise_error("The query has no search term.", lexeme.offset)
        written = " ".join(lexeme.text.strip('"“„”*').split())
        return Term(tuple(tokens), written, bool(_FINAL_STAR.search(lexeme.text)), field, lexeme.text[0] in '"“„”')

    def raise_missing_operand(self) -> NoReturn:
        if self.index:
            lexeme, side = self.lexemes[self.index - 1], "after"
        elif self.lookahead.kind == "end":
            self.raise_error("The query has no search term.", 0)
        else:
            lexeme, side = self.lookahead, "before"
        hint = " To search for the word itself, write it in lower case." if lexeme.kind.isupper() else ""
        name = f"{lexeme.text}:" if lexeme.kind == "field" else lexeme.text
        self.raise_error(f"A word or phrase is missing {side} {name}.{hint}", lexeme.offset)


def _has_position(query: Query) -> bool:
    if isinstance(query, Term):
        return query.field != "url"
    return isinstance(query, Or | Chain) and all(map(_has_position, query.parts))


def _build_chain(parts: list[Query], links: list[ProximityOperator]) -> Chain:
    """Build a chain of `parts`, flattening nested ones: `(a BEFORE b) BEFORE c` requires all three in order."""
    if len(set(links)) > 1 or links[0].operator == "NEAR":
        return Chain(tuple(parts), tuple(links))
    flat: list[Query] = []
    for part in parts:
        flat += part.parts if isinstance(part, Chain) and set(part.links) == set(links) else [part]
    return Chain(tuple(flat), (links[0],) * (len(flat) - 1))

"""Matches a crawl's keyword against one page."""

from msgspec import Struct

from crawler.query.evaluator import Passage, evaluate_query
from crawler.query.nodes import Query
from crawler.query.snippets import build_snippet


class KeywordMatch(Struct, frozen=True):
    count: int  # occurrences in the title and the text
    snippet: str


def match_keyword(query: Query, *, url: str, title: str, text: str) -> KeywordMatch | None:
    passage = Passage(url, title, text)
    spans = evaluate_query(query, passage)
    return None if spans is None else KeywordMatch(len(spans), build_snippet(passage, spans).text)

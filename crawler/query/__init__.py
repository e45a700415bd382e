"""The parser and evaluator of the query language, used for a crawl's keyword and for every search."""

from crawler.query.evaluator import Passage, evaluate_query
from crawler.query.keyword import KeywordMatch, match_keyword
from crawler.query.nodes import Query
from crawler.query.parser import QueryError, parse_query

__all__ = ["KeywordMatch", "Passage", "Query", "QueryError", "evaluate_query", "match_keyword", "parse_query"]

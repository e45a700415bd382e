import re
from random import Random

import pytest

from crawler.query import Passage, evaluate_query, parse_query
from sentinel.search.metasearch.query_rewriting import rewrite_query
from sentinel.search.metasearch.source_schema import OPERATORS
from tests.search.reference_evaluator import RandomPage, generate_query


@pytest.mark.parametrize(
    ("query", "operators", "expected"),
    [
        ('"red rose" NOT thorn', "", ["red rose"]),
        ('"red rose" NOT thorn', "phrase minus", ['"red rose" -thorn']),
        ('rose NOT "black spot"', "NOT", ["rose"]),
        ("rose NOT (a OR b)", "NOT", ["rose NOT a NOT b"]),
        ("rose NOT title:red", "minus", ["rose"]),
        ("red NEAR/3 rose", "AND", ["red AND rose"]),
        ("red NEAR rose", "NEAR", ["red NEAR/10 rose"]),
        ("red BEFORE rose", "NEAR", ["red rose"]),
        ("rose (red OR pink)", "", ["rose red", "rose pink"]),
        ("rose (red OR pink)", "OR", ["rose red", "rose pink"]),
        ("rose (red OR pink)", "OR parentheses", ["rose (red OR pink)"]),
        ("red OR pink", "OR", ["red OR pink"]),
        ("title:rose url:shop prun*", "", ["rose"]),
        ("title:rose url:shop prun*", "intitle inurl prefix", ["intitle:rose inurl:shop prun*"]),
        ('-rose site:x "AND"', "minus", ["rose site x and"]),
        ("prun*", "", []),
        ("rose OR NOT thorn", "OR NOT", []),
    ],
)
def test_rewrite_query_returns_narrowest_supported_query(query, operators, expected):
    assert rewrite_query(parse_query(query), operators.split()) == expected


def test_rewrite_query_keeps_matches_and_uses_supported_operators():
    random, rewritten_count = Random(5), 0
    pages = [RandomPage(random, random.choice(["/ant/", "/bee/ant", "/anthem"])) for _ in range(25)]
    passages = [Passage("http://example.com" + item.path, item.title, item.text) for item in pages]
    signs = {
        "phrase": '"',
        "OR": " OR ",
        "NOT": " NOT ",
        "minus": " -",
        "parentheses": "(",
        "prefix": "*",
        "NEAR": "NEAR",
    }
    for _ in range(600):
        text, matches = generate_query(random, 2)
        operators = [name for name in OPERATORS if random.random() < 0.6]
        if not (sent := rewrite_query(parse_query(text), operators)):
            continue
        rewritten_count += 1
        assert not [name for name, sign in signs.items() if name not in operators and sign in "\n".join(sent)], sent
        parsed_queries = [parse_query(re.sub(r"\bin(?=title:|url:)", "", item).replace(" -", " NOT ")) for item in sent]
        for page, passage in zip(pages, passages, strict=True):
            assert not matches(page) or any(evaluate_query(item, passage) is not None for item in parsed_queries), (
                text,
                sent,
            )
    assert rewritten_count > 250

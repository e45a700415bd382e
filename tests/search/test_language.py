import sys
from random import Random

import pytest

from crawler.query import Passage, QueryError, evaluate_query, match_keyword, parse_query
from crawler.query.normalization import get_normalized_length, normalize_text
from crawler.query.snippets import build_snippet
from tests.search.reference_evaluator import RandomPage, generate_query
from tests.support.mock_server import build_html


def get_marked_text(query, text):
    passage = Passage("http://example.com/", "", text)
    if (spans := evaluate_query(parse_query(query), passage)) is None:
        return None
    return [segment for segment, is_marked in build_snippet(passage, spans).segments if is_marked]


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("cat", "A Cat, concatenated cats and cat_food", ["Cat"]),
        ("C++", "C, C# and C++.", ["C++"]),
        ("C#", "C and C++", None),
        ("e-mail", "An E-Mail, or mail", ["E-Mail"]),
        ("don't", "We don’t", ["don’t"]),
        ("price (net)", "net price", ["net", "price"]),
        ("50%", "50 apples, 50 % off", ["50 %"]),
        ("foo:bar", "bar foo:bar", ["foo:bar"]),
        ("print()", "call print(x)", ["print"]),
        ('27" screen', "screen, 27 inch", ["screen", "27"]),
        ("© 2024", "2024 ©", ["2024", "©"]),
        ("to be or not", "not to be", None),
        ("cafe strasse lodz", "Café Straße Łódź", ["Café", "Straße", "Łódź"]),
        ("café", "cafe\u0301 noir", ["cafe\u0301"]),
        ("ΟΔΟΣ istanbul", "οδός İstanbul", ["οδός", "İstanbul"]),
        ("“java platform”", "Java™ platform", ["Java™ platform"]),
        ("a NEAR/1 b", "a + b", ["a", "b"]),
        ("a NEAR a", "a", None),
        ("a NEAR b", "a 1 2 3 4 5 6 7 8 9 b", ["a", "b"]),
        ("a NEAR b", "a 1 2 3 4 5 6 7 8 9 10 b", None),
        ("(a BEFORE b) BEFORE c", "a c b", None),
        ("a OR b c", "a", ["a"]),
        ("搜索引擎", "这是一个搜索引擎。", ["搜索引擎"]),
        ("引搜", "这是一个搜索引擎。", None),
        ("ガイド", "旅行ｶﾞｲﾄﾞです", ["ｶﾞｲﾄﾞ"]),
        ("カイト", "カイド", None),
        ("iphone", "新型iPhoneの発売", ["iPhone"]),
        ("한국", "한국어 한국", ["한국"]),
        ("कम", "काम", None),
    ],
)
def test_evaluate_marks_expected_text(query, text, expected):
    assert get_marked_text(query, text) == expected


@pytest.mark.parametrize(
    ("query", "offset", "message"),
    [
        ("cat AND", 4, "missing after AND"),
        ("OR cat", 0, "missing before OR"),
        ("cat (dog OR elk", 4, "never closed"),
        ("cat dog)", 7, "never opened"),
        ('cat "big dog', 4, "quotation mark"),
        ("cat NEAR/0 dog", 4, "number of words"),
        ("cat NEAR (a b)", 4, "NEAR joins"),
        ("cat title:", 4, "after title:"),
        ("c*t", 1, "end a word"),
        ("...", 0, "no search term"),
        ("(" * 21 + "a" + ")" * 21, 20, "nested"),
        ("a " * 65, 128, "up to 64"),
        ("a" * 1001, 1000, "1,000 characters"),
    ],
)
def test_parse_malformed_query_reports_offset(query, offset, message):
    with pytest.raises(QueryError, match=message) as raised:
        parse_query(query)
    assert raised.value.offset == offset
    assert f"character {offset + 1}" in str(raised.value)


def test_evaluate_random_queries_match_reference_evaluator():
    random = Random(1)
    pages = [RandomPage(random, random.choice(["/ant/", "/bee/ant", "/anthem"])) for _ in range(30)]
    passages = [Passage("http://example.com" + item.path, item.title, item.text) for item in pages]
    for _ in range(500):
        text, matches = generate_query(random, 2)
        assert [evaluate_query(parse_query(text), item) is not None for item in passages] == list(
            map(matches, pages)
        ), text


def test_parse_random_input_succeeds_or_raises_query_error():
    random, passage = Random(2), Passage("http://example.com/a", "a", "a b + é")
    for _ in range(3000):
        text = "".join(random.choices([*'ab é+*()":/_\0\ud800', " NEAR", " OR ", " NOT ", "url:", "title:"], k=7))
        try:
            query = parse_query(text)
        except QueryError as error:
            assert 0 <= error.offset <= len(text)
        else:
            assert all(0 <= start < end for start, end in evaluate_query(query, passage) or [])


def test_fold_text_equals_folded_characters():
    random = Random(3)
    characters = [chr(code) for code in range(sys.maxunicode // 8) if not 0xD800 <= code <= 0xDFFF]
    for size in (3, 30, 300):
        for _ in range(100):
            text = "".join(random.choices(characters[: random.choice([600, 14_000, None])], k=size))
            assert normalize_text(text) == b"".join(map(normalize_text, text))
            assert len(normalize_text(text)) == sum(map(get_normalized_length, text))


def test_snippet_shows_cooccurring_terms():
    text = "Ärger cat. " + "Füll wörter. " * 200 + "The cat met a dog. " + "More. " * 200
    hit = match_keyword(parse_query("cat dog"), url="http://example.com/", title="Cat", text=text)
    assert hit.count == 4
    assert "The cat met a dog." in hit.snippet
    assert len(hit.snippet) < 230


def test_snippet_distant_terms_shows_rarer_term():
    assert get_marked_text("table erase", "A table. " * 50 + "Filler. " * 50 + "Erase it.") == ["Erase"]


def test_crawl_keyword_supports_query_language(mock_server, run_crawl):
    from sentinel.crawls.models import PageDetection

    site = mock_server({"/": build_html("/a", text="red big rose"), "/a": build_html(text="a rose, red")})
    run_crawl(site.url, keyword="red NEAR/1 rose")
    assert [item.source.url for item in PageDetection.objects.filter(topic="match")] == [site.url + "a"]

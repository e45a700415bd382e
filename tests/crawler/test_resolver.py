import random

import pytest

from crawler.parsing.resolver import ReferenceResolver, clear_url_cache

BASES = [f"http://{host}/{path}" for host in "ab" for path in ("", "x", "x/", "x/y?q", "x/y/z", "x/z/", "x//y/")]
PARTS = [
    "../",
    "../",
    "./",
    "/",
    "//",
    "x",
    "y/",
    "..",
    "%2e%2e/",
    "?",
    "?é",
    "\\",
    ":",
    " ",
    "\n",
    "http://a/",
    "http:",
]


@pytest.mark.parametrize("seed", range(5))
def test_resolver_cached_result_equals_first_result(seed):
    generator = random.Random(seed)
    cases = [
        (
            generator.choice(BASES),
            generator.choice(["utf-8", "cp1252"]),
            "".join(generator.choices(PARTS, k=generator.randint(0, 3))),
        )
        for _ in range(3000)
    ]
    expected = [
        clear_url_cache() or ReferenceResolver(base, encoding).resolve(reference) for base, encoding, reference in cases
    ]
    assert [ReferenceResolver(base, encoding).resolve(reference) for base, encoding, reference in cases] == expected

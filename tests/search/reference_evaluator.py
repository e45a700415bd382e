"""Random pages and queries, with a brute-force reference evaluator that shares no code with the product."""

from itertools import product

# Maps each spelling to its normalized word.
SPELLINGS = {
    **{word: word for word in ("ant", "anthem", "bee", "cat", "cafe", "dog", "elk", "x_1", "東", "京")},
    **{"Café": "cafe", "BEE": "bee", "cafe\u0301": "cafe", "Ｄｏｇ": "dog"},
}
SEPARATORS = [" ", " ", " ", ", ", " - ", ". ", "/", " — "]
TEXT_OFFSET = 10_000


class RandomPage:
    def __init__(self, random, path):
        self.path = path
        title, text = (random.choices(list(SPELLINGS), k=random.randint(0, max_words)) for max_words in (3, 14))
        self.title, self.text = (
            "".join(word + random.choice(SEPARATORS) for word in part).strip() for part in (title, text)
        )
        self.words = {
            position: SPELLINGS[word] for position, word in [*enumerate(title), *enumerate(text, TEXT_OFFSET)]
        }


def generate_query(random, depth=3):
    """Return a random query's text and a predicate that tests whether it matches a RandomPage."""
    kind = random.choice(["positional", "positional", "url", *["AND", " ", "OR", "NOT"] * bool(depth)])
    if kind == "positional":
        text, find_spans = _generate_positional_query(random, 2)
        return text, lambda page: bool(find_spans(page))
    if kind == "url":
        word = random.choice(["ant", "bee"])
        return f"url:{word}", lambda page: word in page.path.split("/")
    (left, first), (right, second) = generate_query(random, depth - 1), generate_query(random, depth - 1)
    if kind == "NOT":
        return f"(NOT {left})", lambda page: not first(page)
    if kind == "OR":
        return f"({left} OR {right})", lambda page: first(page) or second(page)
    return f"({left} {kind} {right})", lambda page: first(page) and second(page)


def _generate_positional_query(random, depth):
    kind = random.choice(["term", *["chain"] * (depth == 2), *["OR"] * bool(depth)])
    if kind == "term":
        return _generate_term(random)
    parts = [_generate_positional_query(random, depth - 1) for _ in range(random.randint(2, 3))]
    if kind == "OR":
        return f"({' OR '.join(text for text, _ in parts)})", lambda page: {
            s for _, find_part_spans in parts for s in find_part_spans(page)
        }
    links = random.choices(["NEAR", "NEAR/1", "NEAR/2", "NEAR/4", "BEFORE", "AFTER"], k=len(parts) - 1)

    def find_spans(page):
        choices = product(*(find_part_spans(page) for _, find_part_spans in parts))
        return {
            span for choice in choices if all(map(_is_link_satisfied, links, choice, choice[1:])) for span in choice
        }

    joined = "".join(f" {link} {text}" for link, (text, _) in zip(links, parts[1:], strict=True))
    return f"({parts[0][0]}{joined})", find_spans


def _is_link_satisfied(link, left, right):
    ahead, behind = right[0] - left[1], left[0] - right[1]
    if not link.startswith("NEAR"):
        return (ahead if link == "BEFORE" else behind) > 0
    return 0 < max(ahead, behind) <= int(link.partition("/")[2] or 10)


def _generate_term(random):
    written = random.choices(list(SPELLINGS), k=random.choice([1, 1, 1, 2]))
    words, prefix, in_title = (
        [SPELLINGS[spelling] for spelling in written],
        random.random() < 0.2,
        random.random() < 0.15,
    )
    if prefix:
        written[-1] = words[-1] = words[-1][: random.randint(1, 3)]

    def find_spans(page):
        found = set()
        for start in page.words:
            actual = [page.words.get(start + step, "") for step in range(len(words))]
            actual[-1] = actual[-1][: len(words[-1])] if prefix else actual[-1]
            if actual == words and not (in_title and start >= TEXT_OFFSET):
                found.add((start, start + len(words) - 1))
        return found

    text = " ".join(written) + "*" * prefix
    return "title:" * in_title + (f'"{text}"' if len(words) > 1 else text), find_spans

"""Ranking quality of each search mode on model-labelled questions over two manuals. Needs the `semantic` extra."""

from pathlib import Path
from statistics import mean

from benchmarks.harness import create_crawled_home, print_table, read_records

KINDS = {"Keyword": (), "With synonyms": ("--synonyms",), "Fused with embeddings": ("--semantic",)}


def load_questions(manual: str) -> list[tuple[str, list[str]]]:
    rows = (line.split("\t") for line in Path(__file__).with_name("search_questions.tsv").read_text().splitlines())
    return [(row[1], row[2].split()) for row in rows if row[0] == manual]


def find_ranks(home: Path, crawl: int, manual: str, flags: tuple[str, ...]) -> list[int]:
    """Return, for each question, the rank of the first expected page in the top ten, or 0."""
    ranks = []
    for question, expected_pages in load_questions(manual):
        urls = [row["url"] for row in read_records(home, "search", crawl, question, "--limit", 10, *flags)]
        pages = [url.split("/", 3)[3].removesuffix(".html") for url in urls]
        ranks.append(next((rank for rank, page in enumerate(pages, 1) if page in expected_pages), 0))
    return ranks


def print_ranks(ranks_by_kind: dict[str, list[int]]) -> None:
    rows = [
        (
            kind,
            *(f"{sum(0 < rank <= top for rank in ranks)} of {len(ranks)}" for top in (1, 3, 10)),
            f"{mean(rank and 1 / rank for rank in ranks):.2f}",
        )
        for kind, ranks in ranks_by_kind.items()
    ]
    header = ("Search", "Right page first", "In the top 3", "In the top 10", "Mean reciprocal rank")
    print_table("Search quality, on model-labelled questions over the PostgreSQL and Python manuals", header, rows)


def run() -> None:
    ranks_by_kind: dict[str, list[int]] = {kind: [] for kind in KINDS}
    for manual in ("postgresql", "python"):
        with create_crawled_home(manual) as home:
            for kind, flags in KINDS.items():
                ranks_by_kind[kind] += find_ranks(home, 1, manual, flags)
    print_ranks(ranks_by_kind)


if __name__ == "__main__":
    run()

import random

import pytest

from sentinel.crawls.models import Page, Url
from sentinel.repairs.suggestions.broken_links import suggest_replacements
from tests.repairs.renames import copy_manual, rename_pages
from tests.support.static_sites import MANUALS, run_nginx


@pytest.mark.parametrize(("manual", "seed"), [("postgresql", 1), ("sqlite", 2)])
def test_suggest_matches_renamed_pages_and_omits_deleted(manual, seed, run_crawl, tmp_path):
    if not MANUALS[manual].is_dir():
        pytest.skip(f"The {manual} manual is not installed.")
    copy_manual(MANUALS[manual], directory := tmp_path / "site")
    chance = random.Random(seed)
    with run_nginx(directory) as url:
        before = run_crawl(url, external=False)
        read = Url.objects.filter(pk__in=Page.objects.of(before).values("pk")).values_list("url", flat=True)
        names = {item.removeprefix(url) for item in read} - {"index.html"}
        pages = chance.sample(
            sorted(name for name in names if name.endswith(".html") and (directory / name).is_file()), 90
        )
        renamed, deleted = rename_pages(directory, pages[:60], chance), pages[60:]
        for name in deleted:
            (directory / name).unlink()
        found = suggest_replacements(run_crawl(url, external=False), [url + name for name in pages])
    first = {name: found[url + name][0].url.removeprefix(url) for name in pages if found[url + name]}
    assert sum(first.get(old) == new for old, new in renamed.items()) >= 57
    assert {old: new for old, new in first.items() if renamed.get(old) != new} == {}

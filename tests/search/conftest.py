from dataclasses import replace

import pytest

from sentinel.search import tasks
from sentinel.search.metasearch import fetching, runner
from tests.support.mock_server import build_html

MENU = "Home Products Pricing Support Contact our sales team"
SHOP = {
    "/pricing": ("Plans and pricing", "The starter plan is $9 a month. Teams pay $49 a month, billed yearly."),
    "/cars": ("Fleet", "Every car in our fleet is electric, and each car is cleaned daily."),
    "/history": ("History", "Our founder built her first automobile in a barn in 1921."),
    "/trucks": ("Trucks", "Our electric vans and trucks are charged overnight and cleaned every day."),
    "/jobs": ("Jobs", "We are hiring <b>mechanics</b> &lt;script&gt; and drivers. Pricing analysts are welcome too."),
    "/garden": ("Roses", "Prune roses in early spring, above an outward bud."),
}


@pytest.fixture
def shop_site(mock_server):
    routes = {path: build_html(title=title, text=f"{MENU} {text}") for path, (title, text) in SHOP.items()}
    return mock_server({"/": build_html(*SHOP, title="Welcome", text=MENU), **routes})


@pytest.fixture
def shop_crawl(shop_site, run_crawl):
    return run_crawl(shop_site.url)


@pytest.fixture
def duplicates_crawl(mock_server, run_crawl):
    """A crawl with one page at three URLs, of which /en/roses has the highest page rank."""
    title, text = SHOP["/garden"]
    routes = {f"/{language}/roses": build_html(title=title, text=text) for language in ("de", "en", "fr")}
    routes["/retitled"] = build_html(title="Pruning", text=text)
    routes["/tulips"] = build_html("/en/roses", title="Tulips", text="Plant tulips beside roses, to flower in spring.")
    return run_crawl(mock_server({"/": build_html(*routes), **routes}).url)


@pytest.fixture
def inline_meta_search(monkeypatch, settings):
    """Run meta-searches synchronously in this process, at the maximum rate, with the external test host allowed."""
    settings.ALLOW_NETWORKS = ["127.0.0.2/32"]
    monkeypatch.setattr(fetching, "DEFAULTS", replace(fetching.DEFAULTS, rate=10))
    monkeypatch.setattr(tasks.RUN_META_SEARCH, "enqueue", runner.execute_meta_search)

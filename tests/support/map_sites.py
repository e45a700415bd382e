"""A blog, a shop and a five-page site, marked up as common publishing tools do it. Each is HTML by path."""

import random
from pathlib import Path

_TOPICS = {
    "Recipes": ("Sourdough", "Plum jam", "Barley soup", "Flatbread", "Pickled beets", "Apple cake"),
    "Travel": ("Lisbon", "The night train", "Orkney", "Alpine huts", "Kyoto", "The Danube"),
    "Garden": ("Tomatoes", "Compost", "Pruning", "Seed saving", "The pond", "Winter greens"),
    "Books": ("Short novels", "Old atlases", "Poetry", "Library finds", "Field guides", "Letters"),
    "Making": ("A workbench", "Bookbinding", "Mending", "Lino prints", "Baskets", "A bird box"),
}
_ANGLES = ("for beginners", "revisited", "on a budget", "in pictures", "the slow way", "and what went wrong")
_TAGS = ("weekend", "notes", "favourites", "spring", "autumn", "family", "howto", "mistakes")
_DEPARTMENTS = {
    "Clothing": ("Jackets", "Trousers", "Fleeces", "Socks"),
    "Footwear": ("Boots", "Trail shoes", "Sandals"),
    "Camping": ("Tents", "Sleeping bags", "Stoves", "Lanterns", "Mats"),
    "Climbing": ("Ropes", "Harnesses", "Helmets"),
    "Packs": ("Daypacks", "Duffels"),
}
_MODELS = ("Alder", "Birch", "Cairn", "Delta", "Ember", "Fjord", "Glen", "Heath", "Isle", "Juniper", "Kestrel")
_GRADES = ("Lite", "Pro", "Classic", "Ultra")
_PER_PAGE = 10

Site = dict[str, str]
Entry = tuple[str, str]  # path and title


def build_blog() -> Site:
    """Posts have dated addresses and no breadcrumbs. Categories, tags and the front page list them, ten at a time."""
    generator, site = random.Random(1), {}
    categories = {name: (f"/category/{_make_slug(name)}/", name) for name in _TOPICS}
    tags = {name: (f"/tag/{name}/", f"Tagged {name}") for name in _TAGS}
    plain = [("/about/", "About"), ("/contact/", "Contact")]
    drafts = [(name, f"{topic} {angle}") for name, topics in _TOPICS.items() for topic in topics for angle in _ANGLES]
    posts = [
        (
            (f"/{2024 - index // 48}/{12 - index % 48 // 4:02}/{_make_slug(title)}/", title),
            name,
            generator.sample(_TAGS, 2),
        )
        for index, (name, title) in enumerate(generator.sample(drafts, 150))
    ]
    entries = [entry for entry, _, _ in posts]
    sidebar = f"<aside>{_format_links(entries[:4])}{_format_links(list(categories.values()))}</aside>"

    def format_page(title: str, body: str) -> str:
        return _format_page(f"{title} – Slow Lane", [("/", "Home"), *plain], body, sidebar)

    for index, (entry, category, post_tags) in enumerate(posts):
        dead = '<a href="/2019/old-notes/">My old notes</a>' if index % 40 == 7 else ""
        site[entry[0]] = format_page(
            entry[1],
            f"<article><p>As I wrote in {_format_links([generator.choice(entries)])} {dead}</p>"
            "<footer class=entry-footer>"
            f"{_format_links([categories[category], *(tags[tag] for tag in post_tags)])}</footer></article>"
            f"<nav class=post-navigation>{_format_links(entries[max(index - 1, 0) : index + 2])}</nav>",
        )
    lists = {("/", "Home"): entries}
    lists |= {head: [entry for entry, taxonomy, _ in posts if taxonomy == name] for name, head in categories.items()}
    lists |= {head: [entry for entry, _, taxonomy in posts if name in taxonomy] for name, head in tags.items()}
    for head, listed in lists.items():
        site |= {path: format_page(title, body) for (path, title), body in _paginate_entries(head, listed, "page/{}/")}
    return site | {path: format_page(title, "<p>Hello.</p>") for path, title in plain}


def build_shop(*, breadcrumbs: bool = True) -> Site:
    """All products lie in one folder, and every category is in the menu of every page."""
    generator, site = random.Random(2), {}
    heads = {
        name: (f"/collections/{_make_slug(name)}/", name) for top, rest in _DEPARTMENTS.items() for name in (top, *rest)
    }
    help_pages = [(f"/pages/{_make_slug(name)}/", name) for name in ("Delivery", "Returns", "Size guide", "Our story")]
    ranges = {
        name: [
            (f"/products/{_make_slug(title)}/", title)
            for title in generator.sample(
                [f"{m} {g} {name}" for m in _MODELS for g in _GRADES], generator.randint(8, 40)
            )
        ]
        for names in _DEPARTMENTS.values()
        for name in names
    }
    products = [entry for listed in ranges.values() for entry in listed]

    def format_page(title: str, body: str, *ancestors: str) -> str:
        trail = (
            f'<nav aria-label="Breadcrumb">{_format_links([("/", "Home"), *(heads[name] for name in ancestors)])}</nav>'
        )
        footer = f"<footer>{_format_links(help_pages)}</footer>"
        return _format_page(f"{title} | Highland Outfitters", list(heads.values()), trail * breadcrumbs + body, footer)

    for department, names in _DEPARTMENTS.items():
        site[heads[department][0]] = format_page(department, _format_links([heads[name] for name in names]))
        for name in names:
            for (path, title), body in _paginate_entries(heads[name], ranges[name], "page/{}/"):
                site[path] = format_page(title, body, department)
            for path, title in ranges[name]:
                dead = '<a href="/products/discontinued/">Last year’s model</a>' * (generator.random() < 0.015)
                site[path] = format_page(
                    title, f"You may also like {_format_links(generator.sample(products, 4))} {dead}", department, name
                )
    return (
        site
        | {path: format_page(title, "") for path, title in help_pages}
        | {"/": format_page("Home", _format_links(products[::40]))}
    )


def build_bakery() -> Site:
    pages = [("/", "Home"), ("/menu/", "Menu"), ("/story/", "Our story"), ("/visit/", "Visit us"), ("/jobs/", "Jobs")]
    return {path: _format_page(f"{title} · Corner Bakery", pages, "<p>Fresh bread.</p>", "") for path, title in pages}


def write_site(site: Site, directory: Path) -> Path:
    for path, html in site.items():
        (file := directory / path.strip("/") / "index.html").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(html, "utf-8")
    return directory


def _paginate_entries(head: Entry, entries: list[Entry], pattern: str) -> list[tuple[Entry, str]]:
    count = -(-len(entries) // _PER_PAGE)
    pages = [head, *((head[0] + pattern.format(n), f"{head[1]}, page {n}") for n in range(2, count + 1))]
    pager = f"<nav class=pagination>{_format_links(pages)}</nav>"
    return [(page, _format_links(entries[n * _PER_PAGE : (n + 1) * _PER_PAGE]) + pager) for n, page in enumerate(pages)]


def _format_page(title: str, menu: list[Entry], body: str, after: str) -> str:
    head = f"<!doctype html><meta charset=utf-8><title>{title}</title>"
    return f"{head}<header><nav>{_format_links(menu)}</nav></header><main>{body}</main>{after}"


def _format_links(entries: list[Entry]) -> str:
    return " ".join(f'<a href="{path}">{title}</a>' for path, title in entries)


def _make_slug(title: str) -> str:
    return title.lower().replace(" ", "-")

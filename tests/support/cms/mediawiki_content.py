"""The deterministic content of the MediaWiki site. A page's `alternate_parents` are other defensible parents."""

from xml.sax.saxutils import escape

MAIN_PAGE = "Main Page"
WORDS = [
    "river",
    "valley",
    "ridge",
    "stone",
    "bridge",
    "harbour",
    "market",
    "mill",
    "tower",
    "abbey",
    "charter",
    "guild",
    "trade",
    "wool",
    "grain",
    "ferry",
    "road",
    "canal",
    "railway",
    "survey",
    "census",
    "parish",
    "county",
    "border",
    "forest",
    "marsh",
    "meadow",
    "quarry",
    "mine",
    "forge",
    "school",
    "library",
    "museum",
    "festival",
]
TOWNS = [
    "Alder",
    "Birch",
    "Cedar",
    "Dunmore",
    "Elmstead",
    "Fairlie",
    "Glenroy",
    "Hartley",
    "Ivybank",
    "Juniper",
    "Kestrel",
    "Larkhill",
    "Marlow",
    "Norcott",
    "Oakden",
]
CATEGORY_PARENTS = {
    "Geography": None,
    "Rivers": "Geography",
    "Hills": "Geography",
    "Buildings": None,
    "Castles": "Buildings",
    "Mills": "Buildings",
    "Culture": None,
    "Festivals": "Culture",
    "Museums": "Culture",
}
ARTICLE_SUFFIXES = {
    "Rivers": "River",
    "Hills": "Hill",
    "Castles": "Castle",
    "Mills": "Mill",
    "Festivals": "Festival",
    "Museums": "Museum",
}
SUBPAGES = ["Handbook", "Handbook/Style", "Handbook/Style/Dates", "Handbook/Style/Names", "Handbook/Sources"]
ORPHAN = "Forgotten notes"


def generate_text(rng, word_count):
    return " ".join(rng.choices(WORDS, k=word_count)).capitalize() + "."


def format_path(title):
    return "/wiki/" + title.replace(" ", "_")


def generate_pages(rng, articles_per_category):
    """Return the wikitext by title, and one truth record per content page."""
    texts, records = {}, []

    def add_page(title, kind, parent, text, alternates=()):
        texts[title] = text
        records.append(
            {
                "path": format_path(title),
                "kind": kind,
                "parent": parent and format_path(parent),
                "alternate_parents": [format_path(alternate) for alternate in alternates],
            }
        )

    sections = "".join(f"* [[:Category:{name}|{name}]]\n" for name, parent in CATEGORY_PARENTS.items() if not parent)
    add_page(MAIN_PAGE, "home", None, f"{generate_text(rng, 60)}\n{sections}* [[Handbook]]\n")
    for name, parent in CATEGORY_PARENTS.items():
        text = generate_text(rng, 25) + (f"\n[[Category:{parent}]]" if parent else "")
        add_page(f"Category:{name}", "category", f"Category:{parent}" if parent else MAIN_PAGE, text)
    articles = {
        f"{town} {suffix}": category
        for category, suffix in ARTICLE_SUFFIXES.items()
        for town in TOWNS[:articles_per_category]
    }
    for title, category in articles.items():
        related = "".join(
            f"* [[{other}]]\n" for other in rng.sample([other for other in articles if other != title], 3)
        )
        text = (
            f"'''{title}'''. {generate_text(rng, 60)}\n== History ==\n{generate_text(rng, 70)}\n"
            f"== See also ==\n{related}[[Category:{category}]]\n"
        )
        add_page(title, "article", f"Category:{category}", text)
    for title in SUBPAGES:
        children = "".join(f"* [[{child}]]\n" for child in SUBPAGES if child.rpartition("/")[0] == title)
        add_page(title, "subpage", title.rpartition("/")[0] or MAIN_PAGE, f"{generate_text(rng, 70)}\n{children}")
    add_page(ORPHAN, "article", MAIN_PAGE, generate_text(rng, 50))
    return texts, records


def insert_issues(texts):
    """Add defective links to the articles in `texts`, and return one record per issue."""
    issues = []

    def add_issue(kind, source, target, path, fix=None):
        texts[source] += f"\nSee [[{target}]].\n"
        issues.append({"kind": kind, "path": path, "source": format_path(source), "fix": fix and format_path(fix)})

    for source, target, fix in (
        ("Alder River", "Great flood", None),
        ("Alder Hill", "Ordnance survey", None),
        ("Alder Castle", "Siege of Cedar", None),
        ("Alder Mill", "Alder Rivre", "Alder River"),
        ("Alder Museum", "Alder castle", "Alder Castle"),
    ):
        add_issue(
            "red_link", source, target, f"/w/index.php?title={target.replace(' ', '_')}&action=edit&redlink=1", fix
        )
    add_issue("missing_anchor", "Alder Hill", "Alder River#Wildlife", format_path("Alder River#Wildlife"))
    # MediaWiki serves a redirect page with status 200 and the target as its canonical URL.
    texts["River Alder"] = "#REDIRECT [[Alder River]]"
    add_issue("wiki_redirect", "Alder Mill", "River Alder", format_path("River Alder"), "Alder River")
    issues.append({"kind": "orphan", "path": format_path(ORPHAN), "source": None, "fix": None})
    return issues


def render_dump(texts):
    """Return an XML dump. Every fifth page has two revisions by different users, so it can be rolled back."""

    def render_revision(text, user, day):
        return (
            f"<revision><timestamp>2022-03-{day:02}T09:00:00Z</timestamp><contributor><ip>{user}</ip></contributor>"
            f"<model>wikitext</model><format>text/x-wiki</format>"
            f'<text xml:space="preserve">{escape(text)}</text></revision>'
        )

    pages = []
    for index, (title, text) in enumerate(texts.items()):
        draft = render_revision("Draft.", "192.0.2.1", 1) if index % 5 == 4 else ""
        pages.append(f"<page><title>{escape(title)}</title>{draft}{render_revision(text, '192.0.2.2', 2)}</page>")
    namespace = "http://www.mediawiki.org/xml/export-0.11/"
    return f'<mediawiki xmlns="{namespace}" version="0.11">{"".join(pages)}</mediawiki>'

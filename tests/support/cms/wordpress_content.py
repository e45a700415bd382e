"""The deterministic content of the WordPress site. A page's `alternate_parents` are other defensible parents."""

import datetime

ADMIN_USER = "admin"
IMAGE_COUNT = 12
WORDS = [
    "soil",
    "compost",
    "seed",
    "water",
    "light",
    "shade",
    "root",
    "leaf",
    "stem",
    "bloom",
    "harvest",
    "frost",
    "mulch",
    "prune",
    "graft",
    "trellis",
    "bed",
    "border",
    "season",
    "spring",
    "autumn",
    "winter",
    "summer",
    "rain",
    "drought",
    "clay",
    "loam",
    "sand",
    "gravel",
    "spade",
    "rake",
    "hose",
    "basket",
    "kitchen",
    "oven",
    "jar",
    "salt",
    "sugar",
    "vinegar",
    "flour",
    "butter",
    "simmer",
    "roast",
    "slice",
    "store",
    "label",
    "shelf",
    "cellar",
    "market",
    "neighbour",
    "path",
    "gate",
    "hedge",
]
VERBS = [
    "Growing",
    "Pruning",
    "Storing",
    "Choosing",
    "Watering",
    "Protecting",
    "Sowing",
    "Harvesting",
    "Preserving",
    "Dividing",
]
NOUNS = [
    "Tomatoes",
    "Roses",
    "Apples",
    "Beans",
    "Garlic",
    "Tulips",
    "Pears",
    "Basil",
    "Squash",
    "Dahlias",
    "Leeks",
    "Plums",
    "Mint",
    "Peas",
    "Ferns",
]
TAGS = [
    "beginner",
    "organic",
    "budget",
    "weekend",
    "balcony",
    "heirloom",
    "seasonal",
    "family",
    "tools",
    "indoor",
    "wildlife",
    "quick",
]
CATEGORY_PATHS = [
    "gardening",
    "gardening/vegetables",
    "gardening/vegetables/greenhouse",
    "gardening/flowers",
    "gardening/fruit",
    "cooking",
    "cooking/preserves",
    "cooking/baking",
    "news",
]
PAGE_PATHS = [
    "about",
    "about/team",
    "about/team/alice",
    "about/team/bob",
    "about/history",
    "about/careers",
    "services",
    "services/design",
    "services/design/small-gardens",
    "services/design/roof-terraces",
    "services/maintenance",
    "services/maintenance/lawn-care",
    "services/maintenance/hedge-trimming",
    "services/pricing",
    "contact",
    "legal",
    "legal/privacy",
    "legal/terms",
    "blog",
]
ORPHAN_PATH = "spring-offer"


def generate_text(rng, word_count):
    return " ".join(rng.choices(WORDS, k=word_count)).capitalize() + "."


def render_paragraph(html):
    return f"<!-- wp:paragraph --><p>{html}</p><!-- /wp:paragraph -->\n"


def render_link(url, text):
    return render_paragraph(f'See <a href="{url}">{text}</a>.')


def format_title(path):
    return path.rpartition("/")[2].replace("-", " ").title()


def format_post_path(post, slug=None):
    return f"/{post['date'][:4]}/{post['date'][5:7]}/{slug or post['slug']}/"


def generate_posts(rng, origin, post_count):
    titles = [f"{verb} {noun}" for verb in VERBS for noun in NOUNS]
    rng.shuffle(titles)
    posts = []
    for index, title in enumerate(titles[:post_count]):
        content = "".join(render_paragraph(generate_text(rng, 60)) for _ in range(3))
        for related in rng.sample(posts, min(2, len(posts))):
            content += render_link(origin + format_post_path(related), related["title"])
        posts.append(
            {
                "title": title,
                "slug": title.lower().replace(" ", "-"),
                "date": str(datetime.datetime(2021, 1, 4, 9) + datetime.timedelta(days=5 * index)),
                "category": CATEGORY_PATHS[index % len(CATEGORY_PATHS)],
                "tags": rng.sample(TAGS, 2),
                "comments": [generate_text(rng, 12) for _ in range(2 if index % 3 == 0 else 0)],
                "content": content,
            }
        )
    return posts


def generate_pages(rng, origin):
    pages = []
    for path in ["home", *PAGE_PATHS, ORPHAN_PATH]:
        content = render_paragraph(generate_text(rng, 90))
        for child in PAGE_PATHS:
            if child.rpartition("/")[0] == path:
                content += render_link(f"{origin}/{child}/", format_title(child))
        in_menu = path in PAGE_PATHS and "/" not in path
        pages.append({"path": path, "title": format_title(path), "content": content, "in_menu": in_menu})
    return pages


def insert_issues(posts, origin):
    """Add defective links to `posts`, which must have at least 14 entries, and return one record per issue."""
    issues = []

    def add_issue(kind, source, path, text, fix=None):
        is_image = kind == "missing_image"
        source["content"] += (
            render_paragraph(f'<img src="{origin}{path}" alt="{text}">')
            if is_image
            else render_link(origin + path, text)
        )
        issues.append({"kind": kind, "path": path, "source": format_post_path(source), "fix": fix})

    add_issue("dead_link", posts[1], "/2019/05/discontinued-newsletter/", "our newsletter")
    add_issue("dead_link", posts[2], "/downloads/planting-calendar.pdf", "the planting calendar")
    add_issue("dead_link", posts[3], "/services/pricnig/", "Pricing", "/services/pricing/")
    # WordPress keeps no redirect for a renamed page or category.
    add_issue("dead_link", posts[4], "/about/our-story/", "History", "/about/history/")
    add_issue("dead_link", posts[5], "/category/jams/", "Preserves", "/category/cooking/preserves/")
    add_issue("missing_image", posts[6], "/wp-content/uploads/lost-photo.jpg", "A lost photo")
    add_issue("missing_anchor", posts[7], "/services/pricing/#discounts", "discounts")
    for target, source in ((11, 8), (12, 9), (13, 10)):
        post = posts[target]
        post["old_slug"] = f"draft-{post['slug']}"
        add_issue(
            "redirect", posts[source], format_post_path(post, post["old_slug"]), post["title"], format_post_path(post)
        )
    issues.append({"kind": "orphan", "path": f"/{ORPHAN_PATH}/", "source": None, "fix": None})
    return issues


def list_content_pages(posts):
    def describe_page(path, kind, parent, alternates=()):
        return {"path": path, "kind": kind, "parent": parent, "alternate_parents": list(alternates)}

    used_tags = sorted({tag for post in posts for tag in post["tags"]})
    pages = [describe_page("/", "home", None)]
    for path in [*PAGE_PATHS, ORPHAN_PATH]:
        parent = path.rpartition("/")[0]
        pages.append(describe_page(f"/{path}/", "page", f"/{parent}/" if parent else "/"))
    for path in CATEGORY_PATHS:
        parent = path.rpartition("/")[0]
        parents = (f"/category/{parent}/", []) if parent else ("/blog/", ["/"])
        pages.append(describe_page(f"/category/{path}/", "category", *parents))
    pages.append(describe_page(f"/author/{ADMIN_USER}/", "author", "/blog/", ["/"]))
    pages += [describe_page(f"/tag/{tag}/", "tag", "/blog/", ["/"]) for tag in used_tags]
    pages += [
        describe_page(format_post_path(post), "post", f"/category/{post['category']}/", ["/blog/"]) for post in posts
    ]
    return pages

"""Seeded random sites and edits for property tests of the site graph."""

from tests.support.mock_server import build_html, build_redirect

PAGE_PATHS = ["/", *(f"/{section}/{name}" for section in "abc" for name in ("", "x", "y", "z"))]
REDIRECT_PATHS = ["/moved-one", "/moved-two", "/moved-three"]
BROKEN_PATHS = ["/missing-one", "/missing-two"]
ALL_PATHS = [*PAGE_PATHS, *REDIRECT_PATHS, *BROKEN_PATHS]
ADDED_KEYS = ["page:one", "page:two"]


def build_random_page(generator, path):
    return build_html(*generator.sample(ALL_PATHS, 5 if path == "/" else 3), title=path, text=path)


def serve_random_site(mock_server, generator):
    routes = {path: build_random_page(generator, path) for path in PAGE_PATHS}
    return mock_server(routes | {path: build_redirect(generator.choice(PAGE_PATHS)) for path in REDIRECT_PATHS})


def apply_random_site_change(server, generator):
    path = generator.choice(ALL_PATHS)
    match "rewrite" if path == "/" else generator.choice(["rewrite", "rewrite", "extend", "redirect", "remove"]):
        case "rewrite":
            server.routes[path] = build_random_page(generator, path)
        case "extend":
            new_path = f"/new/{generator.randrange(3)}"
            server.routes |= {path: build_html(new_path), new_path: build_random_page(generator, new_path)}
        case "redirect":
            server.routes[path] = build_redirect(generator.choice(ALL_PATHS))
        case "remove":
            server.routes.pop(path, None)


def apply_random_edit(client, generator):
    node, other = generator.sample([*ALL_PATHS, *ADDED_KEYS], 2)
    labels = {"label": node} if node in ADDED_KEYS else {}
    match generator.choice(["move", "move", "delete", "link", "unlink"]):
        case "move":
            client.apply_edit(node, parent=generator.choice([*PAGE_PATHS, *ADDED_KEYS]), **labels)
        case "delete":
            client.apply_edit(node, deleted=True)
        case action:
            client.apply_edit(node, other, state="added" if action == "link" else "removed")

"""The site that the fixtures were crawled from. Its origin is fixed, because a paused crawl must resume on it."""

import threading
from base64 import b64encode

from tests.support.mock_server import MockResponse, MockServer, build_html, build_redirect, build_response

HOST, PORT = "127.0.43.1", 24_301
ORIGIN = f"http://{HOST}:{PORT}"
BASIC_AUTH = "editor:fixture-password"
MEMBER_PATHS = [f"/members/{name}" for name in ("alpha", "beta", "gamma", "delta")]


def serve_recorded_site(members_released: threading.Event):
    """Return the server. Member pages need BASIC_AUTH, and respond only after `members_released` is set."""

    def respond_to_member(request):
        if request.headers.get("Authorization") != f"Basic {b64encode(BASIC_AUTH.encode()).decode()}":
            return MockResponse("", 401)
        if request.path == "/members/":
            return build_html(*MEMBER_PATHS, title="Members")
        members_released.wait(60)
        return build_html(title=request.path, text=f"Notes at {request.path}")

    home_links = ["/guides/", "/news/", "/old-contact", "/Contact", "/missing", "/guides/#absent", "/report.pdf"]
    home = build_html(*home_links, title="Allotment", text="Compost advice: office@example.org")
    sitemap = "".join(f"<url><loc>{ORIGIN}{path}</loc></url>" for path in ("/", "/orphan"))
    routes = {
        "/": MockResponse(
            f"{home}<script>localStorage.visits = 1</script>", headers={"Set-Cookie": "visitor=12345678"}
        ),
        "/guides/": build_html("/guides/soil", "/guides/seeds", "/missing", title="Guides"),
        "/guides/soil": build_html("/guides/", "/private/plan", title="Soil", text="Add compost in spring"),
        "/guides/seeds": build_html("/guides/", "/busy", title="Seeds", text="Sow thinly"),
        "/news/": build_html("/news/fair", title="News"),
        "/news/fair": build_html("/", title="Autumn fair", text="Stalls open at ten"),
        "/contact": build_html("mailto:help@example.org", title="Contact"),
        "/old-contact": build_redirect("/contact"),
        "/orphan": build_html(title="Orphan", text="Unlinked"),
        "/busy": MockResponse("", 403),
        "/report.pdf": build_response("%PDF-1.4", "application/pdf"),
        "/robots.txt": build_response("User-agent: *\nDisallow: /private/\n"),
        "/sitemap.xml": build_response(f"<urlset>{sitemap}</urlset>", "application/xml"),
        "/members/": respond_to_member,
        **dict.fromkeys(MEMBER_PATHS, respond_to_member),
    }
    return MockServer(routes, HOST, PORT)

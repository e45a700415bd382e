"""Small sites with something for every list."""

from html import escape

from tests.support.mock_server import MockResponse, build_html, build_redirect, build_response

MARKUP = "<img src=x onerror=alert(1)>\"'><script>alert(2)</script>"
HOSTILE = f"=1+1;@SUM(A1)\x1b[31m\x07\u202e{MARKUP}"


def serve_sample_site(website):
    site = website({})
    entries = "".join(f"<url><loc>{site.origin}{path}</loc></url>" for path in ("/", "/a", "/lonely", "/lost", "/old"))
    site.routes |= {
        "/": build_html(
            "/a", "/b#nowhere", "/gone", "/hop", "/members", "/secret", "/guide.pdf", title="Home", text="tulip"
        ),
        "/a": build_html(
            "/", "/gone", "/old", "/b", title="Über uns", text="tulip tulip ann@example.com <img src=/logo.png>"
        ),
        "/b": build_html("/", "/rare", "mailto:ann@example.com", "/café", title="Bee", text="<img src=/logo.png>"),
        "/caf%C3%A9": build_html("/", title="Coffee"),
        "/lonely": build_html("/", title="Lonely"),
        "/hop": build_redirect("/hop2"),
        "/hop2": build_redirect("/b", 302),
        "/old": build_redirect("/gone"),
        "/members": MockResponse("Sign in", 401),
        "/logo.png": build_response("x", "image/png"),
        "/guide.pdf": build_response("x", "application/pdf"),
        "/robots.txt": build_response("User-agent: *\nDisallow: /secret"),
        "/sitemap.xml": build_response(
            f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>', "text/xml"
        ),
    }
    return site


def serve_hostile_site(website):
    """Markup, formulas and control codes wherever a site can put text."""
    text = escape(HOSTILE)
    hrefs = [f"/page?{HOSTILE}", f"/dead/{HOSTILE}", f"/moved?{HOSTILE}", f"/page#{HOSTILE}", f"/locked?{HOSTILE}"]
    hrefs += [f"http://[{HOSTILE}", f"/file.pdf?{HOSTILE}", "javascript:alert(3)", "mailto:-2+3@example.com"]
    html = (
        f'<!doctype html><title>{text}</title><meta name=description content="{text}">'
        f'<link rel=canonical href="javascript:alert(4)"><h1>{text}</h1><p>{text} tulip {text}</p>'
        f'<img src="/picture.png?{text}" alt="{text}"><object classid="clsid:{text}"></object>'
        + "".join(f'<a href="{escape(href)}">{text}</a>' for href in hrefs)
    )
    return website(
        {
            "/": html,
            "/page*": html,
            "/moved*": build_redirect("/page"),
            "/locked*": MockResponse("", 401),
            "/picture.png*": build_response("x", f"image/png{MARKUP}"),
            "/file.pdf*": build_response("x", "application/pdf"),
        }
    )

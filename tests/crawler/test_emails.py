import pytest

from crawler.parsing.protocol import ParseOptions, ParseRequest
from crawler.parsing.worker import parse_document


def extract_emails(html):
    document = parse_document(
        ParseRequest("http://site.test/", "text/html; charset=utf-8", html.encode()), ParseOptions()
    )
    return {detection.value: detection.detail for detection in document.detections if detection.topic == "email"}


CLOUDFLARE_CODE = bytes([7, *(byte ^ 7 for byte in b"a@example.com")]).hex()


@pytest.mark.parametrize(
    ("html", "exposure"),
    [
        ('<a href="mailto:A@Example.com">a@example.com</a>', "mailto"),
        ('<a href="mailto:?subject=b@example.com&amp;BCC=a%40example.com">x</a>', "mailto"),
        ('<form action="mailto:a@example.com"></form>', "mailto"),
        ("<p>Write to 'a@example.com'.</p><p>Or call</p>", "text"),
        ("<p>a<span>@</span>example.com</p>", "text"),
        ("<p>メールはa@example.comまで</p>", "text"),
        ("<p>Contact:a@example.com: thanks", "text"),
        ("<p>&#97;&#x40;example&period;com</p>", "entities"),
        ("<span>Email</span><a>a@example.com</a><a>Imprint</a>", "text"),
        ("<p>A@Example.Com</p>", "text"),
        ("<input type=hidden name=to value=a@example.com><input placeholder=you@example.com>", "markup"),
        ('<script type="application/ld+json">{"email": "a@example.com"}</script>', "markup"),
        (
            '<script type="application/ld+json">{"@context":"https://schema.org","email":"a@example.com"}</script>',
            "markup",
        ),
        ('<!--<a href="https://example.com/">a@example.com</a>-->', "comment"),
        ('<p>It&#39;s <a href="https://example.com/">a@example.com</a>', "text"),
        ("<p>It&#39;s a<b>@</b>example.com", "text"),
        ('<meta name=author content="Ann &lt;a@example.com&gt;">', "markup"),
        ("<script>send('https://site.test/','a@example.com')</script>", "markup"),
        (r'<script>const to = "Ann\n\u003ca\u0040example.com\u003e"</script>', "markup"),
        (r'<script>dsn = "https:\/\/key@ingest.example.org\/1"; to = "a@example.com"</script>', "markup"),
        ('<script src="/form.js" data-to="a@example.com"></script>', "markup"),
        ('<span data-email="a&#64;example.com">Write</span>', "markup"),
        (r"""<div data-props='{"to": "\ta@example.com"}'></div>""", "markup"),
        ("<input value=a@example.com>", "markup"),
        ("<select><option value=a@example.com>Sales</select>", "markup"),
        ("<p>x</p><noscript>a@example.com</noscript>", "markup"),
        ("<!-- a@example.com --><!doctype html>", "comment"),
        (f'<span data-cfemail="{CLOUDFLARE_CODE}">[protected]</span>', "cloudflare"),
        (f'<a href="/cdn-cgi/l/email-protection#{CLOUDFLARE_CODE}">x</a>', "cloudflare"),
    ],
)
def test_find_emails_reports_exposure_type(html, exposure):
    assert extract_emails(html) == {"a@example.com": exposure}


@pytest.mark.parametrize(
    "text",
    [
        *("logo@2x.png", "clip@2x.mov", "lib@1.2.3", "lib@1.2.3.zip", "@name@social.example.org", "root@localhost"),
        *(
            "git@example.com:team/project.git",
            "https://me:secret@example.com/",
            "Outer@Inner.Name",
            "a @example.com",
            "ssh -p 22 root@example.com",
        ),
    ],
)
def test_find_emails_false_positive_is_ignored(text):
    assert extract_emails(f"<p>{text}</p>") == {}


def test_find_emails_unusual_address_is_complete():
    assert set(extract_emails("<p>o'neil+x@mail.example.co.uk, jörg@bücher.de")) == {
        "o'neil+x@mail.example.co.uk",
        "jörg@bücher.de",
    }


@pytest.mark.parametrize("filler", ["a", "a@", "a.", "@a.", "<!--", "a@a-"])
def test_find_emails_megabyte_of_partial_matches_completes(filler):
    assert extract_emails("<p>a@example.com " + filler * (1_000_000 // len(filler))) == {"a@example.com": "text"}

import pytest

from tests.support.mock_server import MockResponse

PLUGIN_TAG = '<meta name="generator" content="Elementor 3.2; features: fonts">'


@pytest.mark.parametrize(
    ("html", "headers", "expected"),
    [
        (f"{PLUGIN_TAG}<meta content='WordPress 6.1' name=generator>", {}, "WordPress 6.1"),
        (f'{PLUGIN_TAG}<script src="/wp-includes/a.js"></script>', {}, "WordPress"),
        ('<meta name="generator" content="Eleventy v3">', {}, "Eleventy v3"),
        ("", {"X-Generator": "Drupal 10 (https://www.drupal.org)"}, "Drupal 10"),
        ("", {"X-ShopId": "1"}, "Shopify"),
        ('<!-- <meta name="generator" content="Hugo"> --><img src="/wp-includes/a.png">WordPress', {}, ""),
    ],
)
def test_platform_is_named_from_start_page(mock_server, run_crawl, html, headers, expected):
    server = mock_server({"/": MockResponse(body=f"<title>Home</title>{html}", headers=headers)})
    assert run_crawl(server.url).summary["platform"] == expected


def test_platform_with_markup_is_text_in_overview_and_api(mock_server, run_crawl, authenticated_client):
    crawl = run_crawl(mock_server({"/": '<meta name="generator" content="&lt;b&gt;Press">'}).url)
    assert "runs on &lt;b&gt;Press." in authenticated_client.get(crawl.get_absolute_url()).text
    assert authenticated_client.get(f"/api/crawls/{crawl.pk}/").json()["summary"]["platform"] == "<b>Press"

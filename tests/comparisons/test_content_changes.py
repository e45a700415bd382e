import pytest

from sentinel.comparisons.content_changes import extract_differences
from sentinel.comparisons.templatetags.differences import mark_differences
from tests.support.mock_server import build_html, build_redirect, build_response


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected"),
    [
        ("a b c", "a x c", ("a b c", "a x c")),
        ("a a", "a a a", ("a a", "a a a")),
        ("", "new", ("", "new")),
        (
            "0 1 2 3 4 5 old 1 2 3 4 5 6",
            "0 1 2 3 4 5 1 2 3 4 5 6",
            ("…1 2 3 4 5 old 1 2 3 4 5…", "…1 2 3 4 5 1 2 3 4 5…"),
        ),
        ("a " * 99, "b", ("a " * 34 + "a…", "b")),
    ],
)
def test_extract_differences_texts_give_excerpts_around_change(old_text, new_text, expected):
    assert extract_differences(old_text, new_text) == expected


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        ("a <b> c", "a c", "a <mark>&lt;b&gt;</mark> c"),
        ("a c", "a b c", "a c"),
        ("404", 200, "404"),
        ("a x b c…", "a b c d…", "a <mark>x</mark> b c…"),
    ],
)
def test_mark_differences_marks_words_that_other_value_lacks(text, other, expected):
    assert mark_differences(text, other) == expected


def test_changed_fields_every_changed_url_has_a_row(mock_server, run_crawl, authenticated_client):
    routes = {path: build_html(title=path, text=f"Open on Monday {path}") for path in ("/text", "/same")}
    routes |= {"/file.zip": build_response("123", "application/zip"), "/short": build_redirect("/text")}
    server = mock_server({"/": build_html(*routes), **routes})
    old = run_crawl(server.url)
    server.routes |= {
        "/text": build_html(title="/text", text="Open on Friday /text"),
        "/file.zip": build_response("12345", "application/zip"),
        "/short": build_redirect("/same"),
    }
    api_path = f"/api/crawls/{run_crawl(server.url).pk}/compare/{old.pk}/"

    rows = authenticated_client.get(api_path + "fields/").json()["results"]

    assert {(row["url"].removeprefix(server.origin), row["field"], row["old"], row["new"]) for row in rows} == {
        ("/text", "text", "Open on Monday /text", "Open on Friday /text"),
        ("/file.zip", "size", 3, 5),
        ("/short", "redirect", server.url + "text", server.url + "same"),
    }
    assert {row["url"] for row in authenticated_client.get(api_path).json()["results"]} == {row["url"] for row in rows}

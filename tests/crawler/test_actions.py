import random
from pathlib import Path

import pytest

from crawler.actions.methods import is_read_only_request
from crawler.actions.policy import ActionPolicy
from crawler.actions.urls import find_url_evidence
from crawler.options import CrawlOptions
from crawler.parsing.page import parse_page
from crawler.parsing.protocol import ParseOptions, ParseRequest
from crawler.urls import resolve_url

ORIGIN = "http://site.test"
DIGEST = "9c1d77aa02f34be19c1d77aa02f34be1"
ANONYMOUS_ACTIONS = f"""
    /edit?post=1&_wpnonce=3fa9c01b7e /x?csrf_token=abc /x?csrfmiddlewaretoken=Ab3 /mod.php?sesskey=Xy12AbCd90
    /x?authenticity_token=a%2Bb /x?token={DIGEST} /index.php?{DIGEST}=1 /index.php?topic=2;a1b2c3d4={DIGEST}
    /x?t=abc%2B%5C /x?action=go&k={DIGEST} /wish/form_key/Ab12Cd34Ef56Gh78/ /shop/?add-to-cart=12 /cart/add?id=3
    /cart/clear.js /checkout/cart/add/product/7/ /index.php?route=checkout/cart/add /?add_to_wishlist=3 /add-to-cart/5
    /cart.php?action=add&id=3 /cart/?remove_item=abc /warenkorb/?action=addToCart /posts/2/delete /delete/2
    /delete.php?id=2 /item?action=delete&id=2 /item?op=deletePost /orders/5/cancel /newsletter/unsubscribe?list=6
    /beitrag/4/l%C3%B6schen /articles/4/supprimer /x?del=1&delete=4 /posts/3?_method=DELETE /posts/3?_method=put
    /delete-post/5 /panier/ajouter/3 /warenkorb/hinzufuegen/3
""".split()
SIGNED_IN_ACTIONS = f"""
    /account/delete /delete-account /account/deleteAccount /deletepost.php /blog/my-post/delete /subscription/cancel
    /posts/3/archive /cancel?id=3 /widgets/3/remove_widget /wp-admin/ /blog/wp-admin/post-new.php /admin/users
    /en/admin/ /administrator/index.php /admin.php?page=1 /w/index.php?title=A&action=watch /x?approve=4 /x?a=delete
    /files/delete/report.pdf /cuenta/eliminar /account/verwijderen /konto/usu%C5%84 /index.php?r=post/delete
    /logout /logout.html /account/log_out /auth/ssoLogout /users/sign_out /sign-off /wiki/Special:UserLogout
    /ucp.php?mode=logout /?logout /abmelden /session/destroy /api/items/3/delete.json /x?id=3&k={DIGEST}
    /notifications/mark-all-read /todo/4/toggle /x?what=1&aktion=loeschen /help/tickets/3/delete
    /posts/my-slug/trash /user/ann/ban /vote?id=3 /cache/clear /trash/5 /close-account /reset-database /todo/3/done
    /delete-widget/3 /x?key={DIGEST}
""".split()
PAGES = f"""
    / /project-sign-off /help/how-to-delete-a-post /blog/how-to-log-out /sql-delete.html /sql-droptable.html
    /docs/commands/delete /docs/auth/logout /wiki/Delete /wiki/Delete_key /2021/05/remove-weeds/ /2021/05/delete/
    /questions/123/remove-weeds /tag/delete/ /?s=delete /search?q=remove /archive/2020 /news/archive /archive?page=2
    /watch?v=dQw4w9WgXcQ /author/admin/ /docs/admin/setup /admin-guide /cancellation-policy /cancel-culture /cart
    /list?pageToken=Ab12Cd34Ef56 /coins?token=bitcoin /?announcement=3 /icons/delete.png /js/remove/index.js
    /wp-admin/css/login.css /photo.jpg?token={DIGEST} /page?PHPSESSID={DIGEST} /w/index.php?title=Delete&action=history
    /w/index.php?title=A&action=edit&redlink=1 /commit/{DIGEST} /p?utm_source=a&gclid=Ab12Cd34Ef56Gh78 /block/123
    /authorize?client_id=a&response_type=code&nonce=n0S6WzA2Mj /fips/180/2/archive/2002-08-01/a.pdf /posts/3/edit
    /blog/add-to-cart /like-minded /wissen /posts?status=trash /reset-password /follow-us /snow-removal /join
    /subscribe /trash-collection /en/about/vote-for-us
""".split()


def find_marked_paths(html, signed_in=True):
    document = parse_page(
        ParseRequest(ORIGIN + "/page", "text/html; charset=utf-8", html.encode()), ParseOptions(signed_in=signed_in)
    )
    return [mark.url.removeprefix(ORIGIN) for mark in document.action_marks]


@pytest.mark.parametrize("signed_in", [False, True])
@pytest.mark.parametrize("path", ANONYMOUS_ACTIONS)
def test_url_evidence_strong_applies_to_every_crawl(path, signed_in):
    assert find_url_evidence(ORIGIN + path, signed_in=signed_in) is not None


@pytest.mark.parametrize("path", SIGNED_IN_ACTIONS)
def test_url_evidence_weak_applies_when_signed_in(path):
    assert find_url_evidence(ORIGIN + path, signed_in=True) is not None


@pytest.mark.parametrize("signed_in", [False, True])
@pytest.mark.parametrize("path", PAGES)
def test_url_evidence_ordinary_page_is_none(path, signed_in):
    assert find_url_evidence(ORIGIN + path, signed_in=signed_in) is None


@pytest.mark.parametrize("path", ["/t/delete-account/12", "/commands/remove", "/admin/", "/logout", "/users/3/archive"])
def test_url_evidence_weak_does_not_apply_when_anonymous(path):
    assert find_url_evidence(ORIGIN + path, signed_in=False) is None


def test_url_evidence_random_urls_signed_in_is_at_least_as_strict():
    rng = random.Random(1)
    parts = [part for path in ANONYMOUS_ACTIONS + SIGNED_IN_ACTIONS + PAGES for part in path.split("/")]
    for _ in range(2000):
        url = resolve_url(ORIGIN, "/x/" + rng.choice("/&;?").join(rng.choices([*parts, "%", "%00", "="], k=3)))
        assert find_url_evidence(url, signed_in=True) or not find_url_evidence(url, signed_in=False), url


@pytest.mark.parametrize("signed_in", [False, True])
@pytest.mark.parametrize(
    "attribute",
    [
        *("data-method=delete", "data-turbo-method=PATCH", "hx-delete=/y", "data-hx-post=/y", "up-method=put"),
        *("data-confirm=Sure", "data-turbo-confirm=Sure", "hx-confirm=Sure", "onclick='return confirm(1)'"),
        "@click.prevent='confirmDelete()'",
    ],
)
def test_link_evidence_attribute_marks_target(attribute, signed_in):
    assert find_marked_paths(f"<a href=/x>Open</a><a href=/x {attribute}>x</a>", signed_in) == ["/x"]


@pytest.mark.parametrize(
    "content",
    [
        *("Delete", "Delete this post", "Move to Trash", "Beitrag löschen", "Supprimer", "Eliminar", "Verwijderen"),
        *("Usuń", "Удалить", "Cancel order", "Delete “Growing beans”", "Log out (ann)", "Выйти", "ログアウト"),
        *("<img src=a.png alt=Remove>", "<i class='fa fa-trash'></i>", "<svg aria-label=Delete></svg>"),
    ],
)
def test_link_evidence_label_marks_target_when_signed_in(content):
    assert find_marked_paths(f"<a href=/x/7>{content}</a>") == ["/x/7"]


@pytest.mark.parametrize(
    "html",
    [
        "<a href=/sql-delete.html>DELETE</a>",
        "<a href=/help/closing>Delete account</a>",
        "<a href='/?p=12'>Remove weeds</a>",
        "<a href=/x>How to delete a post</a>",
        "<a href=/x>Project sign-off</a>",
        "<a href=/x>Sign off procedures</a>",
        "<a href=/api/list#remove>remove</a>",
        "<a href=/posts>Cancel</a>",
        "<form><a href='/posts?page=2'>Cancel</a></form>",
        "<a href='/x?year=2020'>Archive</a>",
        "<a href=/x data-method=get hx-get=/x data-title='Confirm your order'>x</a>",
        "<a href=# onclick='confirm(1)'>Delete</a>",
        "<a href=http://other.test/ onclick='return confirm(1)'>Partner</a>",
    ],
)
def test_link_evidence_ordinary_link_is_not_marked(html):
    assert find_marked_paths(html) == []


def test_link_evidence_cart_label_marks_target_when_anonymous():
    assert find_marked_paths("<a href='/b?p=1'>In den Warenkorb</a>", signed_in=False) == ["/b?p=1"]


def test_evidence_postgresql_manual_has_no_actions():
    files = sorted(Path("/usr/share/doc/postgresql-doc-15/html").glob("sql-*.html"))
    if not files:
        pytest.skip("The PostgreSQL manual is not installed.")
    reading = ParseOptions(signed_in=True)
    documents = [
        parse_page(ParseRequest(f"{ORIGIN}/{file.name}", "text/html", file.read_bytes()), reading) for file in files
    ]
    urls = {url for document in documents for url in document.links}

    assert ORIGIN + "/sql-delete.html" in urls
    assert [mark for document in documents for mark in document.action_marks] == []
    assert [url for url in urls if find_url_evidence(url, signed_in=True)] == []


@pytest.mark.parametrize(
    ("pattern", "path", "is_allowed"),
    [
        ("/orders/*/cancel", "/orders/5/cancel", True),
        ("/orders/*/cancel", "/orders/5/delete", False),
        ("/wp-admin/", "/wp-admin/edit.php", True),
        ("/wp-admin/", "/wp-admin/post.php?action=trash&post=1", False),
        ("/wp-admin/*", "/wp-admin/post.php?_wpnonce=3fa9c01b7e", False),
        ("/admin/*/cancel", "/admin/5/cancel", True),
    ],
)
def test_policy_pattern_allows_matching_url(pattern, path, is_allowed):
    policy = ActionPolicy(CrawlOptions(allow_action=(pattern,)), lambda url: True)
    assert (policy.find_evidence(ORIGIN + path) is None) == is_allowed


@pytest.mark.parametrize(
    ("method", "path", "headers", "body", "expected"),
    [
        ("GET", "/x", {}, b"", True),
        ("GET", "/x", {"X-HTTP-Method-Override": "delete"}, b"", False),
        ("GET", "/graphql?query=mutation%7Ba%7D", {}, b"", False),
        ("POST", "/graphql", {}, b'{"query": "{a}"}', True),
        ("POST", "/x", {}, b"a=1", False),
    ],
)
def test_only_reads_by_method_and_body(method, path, headers, body, expected):
    assert is_read_only_request(method, ORIGIN + path, headers, body) == expected

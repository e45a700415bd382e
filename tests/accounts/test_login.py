from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from sentinel.accounts import login_links, throttling
from sentinel.accounts.models import SignInAttempt

PASSWORD = "a long and odd phrase"


@pytest.fixture
def member(db):
    return User.objects.create_user("Member", password=PASSWORD)


def sign_in(password=PASSWORD, name="Member", address="127.0.0.1", **extra_fields):
    return Client(REMOTE_ADDR=address).post("/sign-in/", {"username": name, "password": password, **extra_fields})


def test_link_second_use_returns_410(client, administrator):
    path = login_links.create_sign_in_path(administrator)
    assert client.head(path).status_code == 405  # A link checker does not consume it.
    assert client.get(path).url == "/"
    assert client.get("/account/").status_code == 200
    assert client.get(path).url == "/"
    repeated_response = Client().get(path)
    assert repeated_response.status_code == 410
    assert "expired or has been used" in repeated_response.text


def test_link_expired_returns_410(client, administrator):
    assert client.get(login_links.create_sign_in_path(administrator, timedelta(seconds=-1))).status_code == 410
    assert client.get("/account/").url == "/sign-in/?next=/account/"


def test_local_administrator_has_no_password(administrator):
    assert not administrator.has_usable_password()


@pytest.mark.parametrize("raw_username", ["Member", " member ", "MEMBER"])
def test_sign_in_username_ignores_case(member, raw_username):
    assert sign_in(name=raw_username, next="/account/").url == "/account/"


def test_sign_in_non_ascii_username_ignores_case(db):
    User.objects.create_user("Émile", password=PASSWORD)
    assert sign_in(name="éMILE").status_code == 302


def test_administrator_link_allows_password_reset(client, administrator):
    administrator.set_password("forgotten")
    administrator.save()
    client.get(login_links.create_sign_in_path(administrator))
    assert client.post("/account/", {"new_password1": PASSWORD, "new_password2": PASSWORD}).status_code == 302
    assert "old_password" in client.get("/account/").text


def test_sign_in_external_next_url_is_ignored(member):
    assert sign_in(next="https://example.com/").url == "/"


def test_throttle_blocks_only_same_address_within_window(member):
    assert {sign_in("wrong", name).status_code for name in ("member", "Member", "MEMBER", " member", "membeR")} == {200}
    response = sign_in()
    assert response.status_code == 429
    assert "Too many attempts" in response.text
    assert sign_in(address="127.0.0.9").status_code == 302
    SignInAttempt.objects.update(at=timezone.now() - throttling.WINDOW)
    assert sign_in().status_code == 302


def test_throttle_limits_attempts_per_network(member):
    for index in range(throttling.MAX_PER_ADDRESS):
        assert sign_in("wrong", f"name{index}", f"2001:db8::{index}").status_code == 200
    assert sign_in(address="2001:db8::ffff").status_code == 429


def test_throttle_limits_attempts_per_username(member, monkeypatch):
    monkeypatch.setattr(throttling, "MAX_PER_NAME", 3)
    assert [sign_in("wrong", address=f"127.0.1.{index}").status_code for index in range(4)] == [200, 200, 200, 429]


def test_throttle_ignores_successful_attempts(member):
    assert {sign_in().status_code for _ in range(throttling.MAX_PER_NAME_AND_ADDRESS + 2)} == {302}


def test_sign_out_requires_post(authenticated_client):
    assert authenticated_client.get("/sign-out/").status_code == 405
    assert authenticated_client.post("/sign-out/").url == "/sign-in/"
    assert authenticated_client.get("/account/").status_code == 302

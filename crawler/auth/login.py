"""Submits a site's login form, the only form that a crawl submits."""

from contextlib import suppress
from functools import partial
from urllib.parse import urlencode

from crawler import limits
from crawler.actions.evidence import EvidenceType
from crawler.auth.credentials import Credentials
from crawler.coverage import GapCause
from crawler.exceptions import CrawlStartError, FetchError
from crawler.http.async_client import create_async_client, send_request
from crawler.http.fetcher import Fetcher
from crawler.http.response import Response
from crawler.login_pages import is_login_url
from crawler.login_result import LoginPage, has_new_session_cookie, is_rejected, requires_second_factor
from crawler.parsing.forms import Form
from crawler.urls import HTTP_SCHEMES, get_origin, resolve_url

_COOKIE_HINT = "Or sign in with your browser and give the crawl its cookies."


async def sign_in(fetcher: Fetcher, credentials: Credentials, start_url: str, *, is_renewal: bool = False) -> None:
    """Raise CrawlStartError if the site rejects the login. If the login has no effect at all, record a coverage gap."""
    start_page = None if is_renewal else await _fetch_public_page(fetcher, start_url)
    try:
        form_page = await _fetch_form_page(fetcher, start_url)
        credentials.add_origin(form_page.url)
        if form_page.form is None and is_renewal:
            return  # Many sites send a user who is still signed in away from the login page.
        responses = await _submit_form(fetcher, credentials, form_page)
    except (FetchError, ValueError) as error:
        raise CrawlStartError(f"Signing in failed. {error}", "Check the login page URL.") from error
    if responses[0].status >= 500:
        message = f"Signing in failed. The login form responded with status {responses[0].status}."
        raise CrawlStartError(message, f"Try again later. {_COOKIE_HINT}", GapCause.LOGIN_REJECTED)
    if is_rejected(form_page, start_page, responses):
        hint = f"Check the name and password. {_COOKIE_HINT}"
        raise CrawlStartError("The site did not accept the login.", hint, GapCause.LOGIN_REJECTED)
    result_page = LoginPage(responses[-1])
    if requires_second_factor(result_page):
        hint = "Sign in with your browser and give the crawl its cookies."
        raise CrawlStartError("The site asks for a one-time code after the password.", hint, GapCause.LOGIN_REJECTED)
    if is_renewal:
        return
    credentials.has_static_logout_link = any(page and page.has_logout_control for page in (form_page, start_page))
    if (
        start_page
        and not result_page.has_logout_control
        and await _has_no_effect(fetcher, form_page, start_page, responses)
    ):
        fetcher.coverage_gaps.add(GapCause.LOGIN_REJECTED)


async def _fetch_form_page(fetcher: Fetcher, start_url: str) -> LoginPage:
    # The user configured this URL, and sites routinely disallow their login pages in robots.txt.
    url = resolve_url(start_url, fetcher.options.login_url)
    return LoginPage(await fetcher.get(url, obey_robots=False, cookies=fetcher.client.cookies))


async def _fetch_public_page(fetcher: Fetcher, url: str) -> LoginPage | None:
    """Return the page at `url`, unless it fails or leads to a login page."""
    with suppress(FetchError):
        response = await fetcher.get(url, cookies=fetcher.client.cookies)
        if response.succeeded and not is_login_url(response.url):
            return LoginPage(response)
    return None


async def _submit_form(fetcher: Fetcher, credentials: Credentials, page: LoginPage) -> list[Response]:
    """Return the response to the form, and those of its redirects."""
    if page.form is None:
        raise CrawlStartError(f"There is no login form at {page.url}.", f"Check the login page URL. {_COOKIE_HINT}")
    action = resolve_url(page.url, page.form.action).partition("#")[0]
    if not credentials.covers_url(action):
        raise CrawlStartError(
            f"The login form would send the password to {get_origin(action)}, another site.", _COOKIE_HINT
        )
    options = fetcher.options
    data = urlencode(_build_form_fields(page.form, options.login_user, options.login_password)).encode()
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Referer": page.url, "Origin": get_origin(page.url)}
    async with create_async_client(partial(fetcher.send, retry=False)) as client:
        responses = [await send_request(client, "POST", action, content=data, headers=headers)]
    async with create_async_client(fetcher.send) as client:
        for _ in range(limits.REDIRECTS):
            target = (responses[-1].get_redirect_target() or "").partition("#")[0]
            if not target.startswith(HTTP_SCHEMES) or not _can_follow_redirect(fetcher, page, target):
                break
            responses.append(await send_request(client, "GET", target))
    return responses


def _can_follow_redirect(fetcher: Fetcher, form_page: LoginPage, url: str) -> bool:
    """Return whether to follow a login redirect to `url`.

    A token URL is followed. A dashboard is not, because requesting WordPress's creates a draft post.
    """
    evidence = fetcher.actions.find_evidence(url)
    if evidence is None or evidence.type is EvidenceType.TOKEN:
        return True
    is_form_url = url.partition("?")[0] == form_page.url.partition("?")[0] or is_login_url(url)
    return evidence.type is EvidenceType.ADMIN_AREA and is_form_url


async def _has_no_effect(
    fetcher: Fetcher, form_page: LoginPage, start_page: LoginPage, responses: list[Response]
) -> bool:
    """Return whether the login set no cookie, led nowhere new, and changed neither the start page nor the form."""
    last_url = (responses[-1].get_redirect_target() or responses[-1].url).partition("?")[0]
    known_urls = (form_page.url, start_page.url, responses[0].url, get_origin(start_page.url) + "/")
    if has_new_session_cookie(form_page, responses) or last_url not in (url.partition("?")[0] for url in known_urls):
        return False
    current_page = await _fetch_public_page(fetcher, start_page.url)
    if current_page is None or current_page.get_words() != start_page.get_words():
        return False
    with suppress(FetchError):
        return (await _fetch_form_page(fetcher, start_page.url)).form is not None
    return False


def _build_form_fields(form: Form, user: str, password: str) -> list[tuple[str, str]]:
    fields: list[tuple[str, str]] = []
    username_index, has_submit_button, is_after_password = None, False, False
    for field in form.fields:
        if not field.name or field.is_disabled:
            continue
        input_type, name, value = field.type, field.name, field.value
        if input_type == "password":
            value, is_after_password = password, True
        elif input_type in ("text", "email", "tel") and not is_after_password:
            username_index = len(fields)
        elif input_type in ("checkbox", "radio"):
            if not field.is_checked:
                continue
            value = value or "on"
        elif input_type in ("button", "reset", "file") or (input_type == "submit" and has_submit_button):
            continue
        has_submit_button = has_submit_button or input_type == "submit"
        fields.append((name, value))
    if username_index is not None:
        fields[username_index] = (fields[username_index][0], user)
    return fields

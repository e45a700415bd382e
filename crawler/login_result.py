"""Reads from a site's responses whether it accepted a login. Many sites reject one with status 200 or a redirect."""

import re
from functools import cached_property
from urllib.parse import parse_qsl, unquote

from selectolax.lexbor import LexborHTMLParser

from crawler.actions.markup import has_logout_control
from crawler.actions.vocabulary import normalize_words
from crawler.charsets import decode_html
from crawler.http.response import Response
from crawler.parsing.forms import Form, iter_forms
from crawler.urls import get_path_and_query

_ERROR_WORD = re.compile(
    r"\b(?:\w*error\w*|err|\w*fail(?:ed|ure)?|invalid\w*|incorrect|denied|wrong\w*|bad ?(?:login|pass|cred)\w*|"
    r"unauthori[sz]ed|locked|fehler|erreur|errore|erro|fout)\b"
)
_RETURN_PARAMETER = re.compile(r"next|return\w*|redirect\w*|destination|continue", re.IGNORECASE)
# These three are matched against normalized words: lower case, no diacritics and no punctuation.
_SUBJECT = (
    r"(?:log ?in|log ?on|sign ?in|authentication|credentials?|password|user ?name|user|account|anmeldung|anmeldedaten|"
    r"zugangsdaten|passwort|kennwort|benutzername|connexion|identifiants?|mot de passe|contrasena|credenciales|usuario|"
    r"inicio de sesion|senha|credenziali|accesso|wachtwoord|inloggen|hasło|logowani\w|losenord|пароль)"
)
_FAILURE = (
    r"(?:failed|failure|error|unsuccessful|invalid|incorrect\w*|wrong|bad|unknown|unrecogni[sz]ed|rejected|locked|"
    r"disabled|not (?:valid|correct|found|recogni[sz]ed|match|successful)|(?:don|doesn|didn) t match|fehlgeschlagen|"
    r"falsch\w*|ungultig\w*|echec|echoue\w*|invalid\w+|erron\w+|fallid[oa]|incorret\w+|errat[aeio]|fallito|non valid\w|"
    r"onjuist\w*|ongeldig\w*|mislukt|nieprawidłow\w+|błedn\w+|felaktig\w*|неверн\w+|неправильн\w+)"
)
_FAILURE_MESSAGE = re.compile(
    rf"\b(?:{_SUBJECT}(?: \w+){{0,3}} {_FAILURE}|(?<!last )(?<!\d ){_FAILURE}(?: \w+){{0,3}} {_SUBJECT}|access denied|"
    r"(?:could not|couldn t|unable to|cannot) (?:log|sign|authenticate)|too many (?:\w+ ){0,2}attempts)\b"
)
_JSON_FAILURE = re.compile(
    rb'"(?:success|ok|authenticated|logged_?in)"\s*:\s*false|"errors?"\s*:\s*(?:true|"[^"]|[\[{]\s*["{])|'
    rb'"(?:status|result)"\s*:\s*"(?:error|fail)',
    re.IGNORECASE,
)
_MESSAGE_SELECTOR = (
    "title, h1, [role=alert], [class*=error i], [id*=error i], [class*=alert i], [class*=flash i], [class*=message i]"
)
_CODE_SELECTOR = "input[autocomplete=one-time-code], input[name*=otp i], input[name*='2fa' i], input[name*=mfa i]"
_MAX_MESSAGE_PAGE_WORDS = 80
_MAX_MESSAGES = 50
_NON_SESSION_COOKIE = re.compile(r"flash|message|error|fail|attempt|csrf|xsrf|test", re.IGNORECASE)


class LoginPage:
    """A response received while signing in."""

    def __init__(self, response: Response) -> None:
        self.response, self.url = response, response.url

    @cached_property
    def tree(self) -> LexborHTMLParser:
        tree = LexborHTMLParser(decode_html(self.response.content_type, self.response.body)[1])
        tree.strip_tags(["script", "style", "template"])
        return tree

    @cached_property
    def form(self) -> Form | None:
        """The login form. A form to register or to change a password has more than one password field."""
        return next((form for form in iter_forms(self.tree) if form.count_password_fields() == 1), None)

    @cached_property
    def has_logout_control(self) -> bool:
        return has_logout_control(self.tree)

    def get_words(self) -> list[str]:
        return self.tree.body.text(separator=" ").split() if self.tree.body else []

    def get_field_names(self) -> set[str]:
        fields = self.form.fields if self.form else []
        return {field.name for field in fields if field.tag == "input" and field.type != "hidden"}

    def find_failure_messages(self) -> set[str]:
        """Search the headlines and alerts, and all text of a short page. An article may discuss wrong passwords."""
        texts = [node.text(separator=" ") for node in self.tree.css(_MESSAGE_SELECTOR)[:_MAX_MESSAGES]]
        if len(words := self.get_words()) <= _MAX_MESSAGE_PAGE_WORDS:
            texts += [" ".join(words[index : index + 20]) for index in range(0, len(words), 10)]
        return {match[0] for text in texts for match in _FAILURE_MESSAGE.finditer(normalize_words(text.strip()))}


def is_rejected(form_page: LoginPage, start_page: LoginPage | None, responses: list[Response]) -> bool:
    """Return whether `responses`, to the submitted form and its redirects, show that the login was rejected.

    `form_page` and `start_page` were requested before, so what they already show is no evidence.
    """
    result_page = LoginPage(responses[-1])
    earlier_pages = [form_page, start_page] if start_page else [form_page]
    if responses[0].status >= 400 and responses[0].status != 404:
        return True
    if result_page.has_logout_control and not any(page.has_logout_control for page in earlier_pages):
        return False
    if responses[-1].status in (400, 401, 403, 419, 422) or responses[0].status == 404:
        return True
    if result_page.form is not None and result_page.get_field_names() == form_page.get_field_names():
        return True
    if any(_is_error_url(response.get_redirect_target() or "") for response in responses):
        return True
    if "json" in responses[-1].media_type and _JSON_FAILURE.search(responses[-1].body):
        return True
    return bool(
        result_page.find_failure_messages().difference(*(page.find_failure_messages() for page in earlier_pages))
    )


def requires_second_factor(page: LoginPage) -> bool:
    return page.tree.css_first(_CODE_SELECTOR) is not None and len(page.get_words()) <= 2 * _MAX_MESSAGE_PAGE_WORDS


def has_new_session_cookie(form_page: LoginPage, responses: list[Response]) -> bool:
    """Return whether `responses` set a cookie that could hold a session and that `form_page` had not set."""
    cookies = set().union(*map(_get_cookies, responses)) - _get_cookies(form_page.response)
    return any(value not in ("", '""', "deleted") and not _NON_SESSION_COOKIE.search(name) for name, value in cookies)


def _get_cookies(response: Response) -> set[tuple[str, str]]:
    pairs = (header.partition(";")[0].partition("=") for header in response.headers.get_list("Set-Cookie"))
    return {(name, value) for name, _, value in pairs}


def _is_error_url(url: str) -> bool:
    """Recognise `/?error=1`, `/?login=failed`, `/login-failed` and `/#error`, but not `/?error=0`."""
    url, _, fragment = url.partition("#")
    path, _, query = get_path_and_query(url).partition("?")
    texts = [unquote(path).rstrip("/").rpartition("/")[2], fragment]
    for name, value in parse_qsl(query, keep_blank_values=True):
        if value.lower() in ("0", "false", "no", "none"):
            if name.lower() in ("success", "login", "auth", "ok"):
                return True
        elif not _RETURN_PARAMETER.fullmatch(name):
            texts += [name, value]
    return any(_ERROR_WORD.search(normalize_words(text)) for text in texts)

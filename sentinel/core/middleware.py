"""Middleware that applies to every page and API route."""

import codecs
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

_SUPPORTED_CHARSETS = ("utf-8", "ascii", "iso8859-1", "cp1252")
# The Content-Security-Policy keeps injected markup from running scripts or loading resources.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; font-src 'self'; "
    "connect-src 'self'; worker-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def add_content_security_policy(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return handle_request


def reject_unsupported_charset(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Django decodes forms and the query with the request's charset. Some, such as UTF-7, can yield lone surrogates."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        if request.encoding and codecs.lookup(request.encoding).name not in _SUPPORTED_CHARSETS:
            detail = f"Content-Type has the unsupported charset {request.encoding[:40]!r}. Use UTF-8."
            return JsonResponse({"detail": detail}, status=400)
        return get_response(request)

    return handle_request

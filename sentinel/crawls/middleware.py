"""Admits signed-in users to every route, and guests to the routes of the crawls that are shared with them."""

from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, JsonResponse
from rest_framework.permissions import BasePermission

from sentinel.crawls.permissions import get_principal


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Requires authentication for every page. API views use IsAuthenticatedOrGuest."""

    def process_view(self, request: HttpRequest, view_func: Any, view_args: Any, view_kwargs: Any) -> Any:
        denial = super().process_view(request, view_func, view_args, view_kwargs)
        return None if denial is None or _is_guest(request) else denial

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # An API client cannot use a redirect to the sign-in form.
        if request.path.startswith("/api/") and "text/html" not in request.headers.get("Accept", ""):
            detail = {"detail": "Authentication credentials were not provided."}
            return JsonResponse(detail, status=401, headers={"WWW-Authenticate": "Token"})
        return super().handle_no_permission(request, view_func)


class IsAuthenticatedOrGuest(BasePermission):
    def has_permission(self, request: Any, view: Any) -> bool:
        return request.user.is_authenticated or _is_guest(request)


def _is_guest(request: HttpRequest) -> bool:
    """Return whether the route's `crawl_id` is shared with this session."""
    match = request.resolver_match
    return match is not None and match.kwargs.get("crawl_id") in get_principal(request).shared_crawl_ids

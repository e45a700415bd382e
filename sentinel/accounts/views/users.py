"""User management for staff. There is no public registration."""

from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from sentinel.accounts import services
from sentinel.accounts.decorators import require_staff
from sentinel.accounts.forms import NewUserForm, UserForm
from sentinel.accounts.principal import Principal


@require_staff
@never_cache
def list_users(request: HttpRequest) -> HttpResponse:
    form = NewUserForm(request.POST or None)
    if form.is_valid():
        return _render_invitation(request, form.save())
    accounts = [(account, services.get_role(account)) for account in User.objects.order_by(Lower("username"))]
    return render(request, "accounts/users.html", {"form": form, "accounts": accounts})


@require_staff
def edit_user(request: HttpRequest, user_id: int) -> HttpResponse:
    account = get_object_or_404(User, pk=user_id)
    form = UserForm(request.POST or None, instance=account)
    if not form.is_valid():
        return render(request, "accounts/user.html", {"form": form, "account": account})
    form.save()
    messages.success(request, f"{account.username} is saved.")
    return redirect("/" if account == request.user and not account.is_staff else "users")


@require_staff
@never_cache
@require_POST
def invite_user(request: HttpRequest, user_id: int) -> HttpResponse:
    return _render_invitation(request, get_object_or_404(User, pk=user_id, is_active=True))


def _render_invitation(request: HttpRequest, account: User) -> HttpResponse:
    link = services.create_invitation_url(Principal(request.user), account, request.build_absolute_uri("/"))
    is_local = urlsplit(link).hostname in ("localhost", "127.0.0.1", "::1")
    return render(request, "accounts/invitation.html", {"account": account, "link": link, "is_local": is_local})

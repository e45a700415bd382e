import logging
import time
from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from sentinel.accounts import login_links
from sentinel.accounts.forms import THROTTLED, InitialPasswordForm, SignInForm

logger = logging.getLogger(__name__)


class SignInView(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def form_valid(self, form: Any) -> HttpResponse:
        logger.info("%s signed in from %s", form.get_user().username, self.request.META.get("REMOTE_ADDR"))
        return super().form_valid(form)

    def form_invalid(self, form: Any) -> HttpResponse:
        logger.warning("Sign-in from %s failed", self.request.META.get("REMOTE_ADDR"))
        status = 429 if form.has_error(NON_FIELD_ERRORS, THROTTLED) else 200
        return self.render_to_response(self.get_context_data(form=form), status=status)


@login_not_required
@never_cache
@require_http_methods(["GET", "POST"])
def follow_link(request: HttpRequest, key: str) -> HttpResponse:
    """Sign in with the link `key`.

    The local administrator's CLI link signs in on GET. Other links are sent by mail or chat, where previews request
    them, so they are consumed only when a password is set.
    """
    link = login_links.find_valid_link(key)
    user = link.user if link else None
    form = InitialPasswordForm(user, request.POST or None) if link and link.sets_password else None
    if form and not form.is_valid():
        return render(request, "accounts/choose_password.html", {"form": form})
    if user and login_links.consume_link(key):
        login(request, form.save() if form else user)
        if not form:
            request.session[login_links.LINK_USED_AT_KEY] = time.time()
        logger.info("%s signed in with a link from %s", user.username, request.META.get("REMOTE_ADDR"))
    elif not request.user.is_authenticated:
        return render(request, "accounts/link_expired.html", status=410)
    return redirect("/")

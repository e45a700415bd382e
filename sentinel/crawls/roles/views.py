"""Pages that correct roles and request skipped URLs."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from crawler.exceptions import InvalidOptionsError
from sentinel.core.exceptions import InvalidInputError
from sentinel.crawls.models import RoleOverride
from sentinel.crawls.permissions import get_editable_crawl, get_principal
from sentinel.crawls.roles import overrides, sampling
from sentinel.crawls.roles.refresh import has_outdated_roles


class RoleOverrideForm(forms.Form):
    pattern = forms.CharField(
        label="URL or pattern",
        max_length=overrides.MAX_PATTERN_LENGTH,
        help_text="Such as /basket/ or /tag/*, where * matches any text, or a generated pattern from the overview.",
    )
    role = forms.ChoiceField(choices=overrides.ROLE_CHOICES)
    page = forms.CharField(
        label="Merge into",
        required=False,
        max_length=overrides.MAX_PATTERN_LENGTH,
        help_text="For duplicates and pagination. If empty, the canonical URL or the URL without its query is used.",
    )


@require_http_methods(["GET", "HEAD", "POST"])
def show_role_overrides(request: HttpRequest, crawl_id: int) -> HttpResponse:
    crawl = get_editable_crawl(get_principal(request), crawl_id)
    form = RoleOverrideForm(request.POST if request.method == "POST" else None, initial=request.GET.dict())
    if form.is_valid():
        try:
            override = overrides.save_override(crawl, **form.cleaned_data)
        except InvalidOptionsError as error:
            for name, message in error.option_errors.items():
                form.add_error(name, message)
        else:
            messages.success(request, f"The role of {override.pattern} is now {override.role}.")
            return redirect(crawl) if crawl.is_active else redirect("crawl-roles", crawl.pk)
    context = {
        "crawl": crawl,
        "form": form,
        "overrides": RoleOverride.objects.of(crawl),
        "is_refreshing": has_outdated_roles(crawl),
    }
    return render(request, "crawls/roles.html", context, status=400 if form.errors else 200)


@require_POST
def delete_role_override(request: HttpRequest, crawl_id: int, override_id: int) -> HttpResponse:
    crawl = get_editable_crawl(get_principal(request), crawl_id)
    override = get_object_or_404(RoleOverride.objects.of(crawl), pk=override_id)
    overrides.delete_override(crawl, override)
    messages.success(request, f"The correction for {override.pattern} was undone.")
    return redirect("crawl-roles", crawl.pk)


@require_POST
def request_patterns(request: HttpRequest, crawl_id: int) -> HttpResponse:
    crawl = get_editable_crawl(get_principal(request), crawl_id)
    try:
        sampling.request_patterns(crawl, request.POST.getlist("pattern") or None)
    except InvalidInputError as error:
        messages.error(request, str(error))
    except InvalidOptionsError as error:
        messages.error(request, " ".join(error.option_errors.values()))
    return redirect(crawl)

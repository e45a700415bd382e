from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_POST

from crawler.exceptions import InvalidOptionsError
from sentinel.crawls.permissions import get_principal
from sentinel.privacy.browser import get_browser_error
from sentinel.privacy.forms import StudyForm
from sentinel.privacy.studies import ACTIONS, CENSUS, StudyType
from sentinel.reports.definition import Report
from sentinel.reports.tables import render_report_page


@require_http_methods(["GET", "HEAD", "POST"])
def list_studies(request: HttpRequest, study: StudyType) -> HttpResponseBase:
    form = StudyForm(study, request)
    if form.is_bound and (subject := form.create_study()):
        return redirect(subject)
    context = {"study": study, "form": form, "browser_error": study is CENSUS and get_browser_error()}
    response = render_report_page(request, study.list_report, get_principal(request), "privacy/home.html", context)
    response.status_code = 400 if form.is_bound else response.status_code
    return response


@require_POST
def handle_action(request: HttpRequest, study: StudyType, **ids: int) -> HttpResponseBase:
    subject, action = study.get_or_404(get_principal(request), *ids.values()), request.POST.get("action")
    if action == "delete":
        study.services.delete_study(subject)
        messages.success(request, f"The {study.name} has been deleted.")
        return redirect(study.plural)
    try:
        return redirect(study.apply_action(get_principal(request), subject, action) if action in ACTIONS else subject)
    except InvalidOptionsError as error:
        messages.error(request, " ".join(error.option_errors.values()))
        return redirect(subject)


def get_report_or_404(reports: list[Report], name: str) -> Report:
    if (report := next((candidate for candidate in reports if candidate.name == name), None)) is None:
        raise Http404
    return report


def build_base_context(subject: Any, tabs: dict[str, str], current: str) -> dict[str, Any]:
    """Return the context of "privacy/base.html". `tabs` maps paths relative to `subject` to labels."""
    base_url = subject.get_absolute_url()
    links = [
        {"label": label, "href": base_url + path + "/" * bool(path), "current": path == current}
        for path, label in tabs.items()
    ]
    return {"subject": subject, "tabs": links}

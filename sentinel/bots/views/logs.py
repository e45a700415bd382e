"""Views to upload logs and to list, join and delete analyses."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from sentinel.bots import permissions, reports, services
from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.forms import JoinForm, LogUploadForm
from sentinel.crawls.permissions import get_principal
from sentinel.reports.tables import render_report_page


@require_http_methods(["GET", "HEAD", "POST"])
def show_upload_page(request: HttpRequest) -> HttpResponseBase:
    if request.method == "POST":
        form = LogUploadForm(get_principal(request), request.POST, request.FILES)
        if form.is_valid():
            return redirect(form.start_analysis())
    else:
        form = LogUploadForm(get_principal(request), initial={"crawl": request.GET.get("crawl")})
    context = {"form": form, "max_upload_bytes": settings.MAX_UPLOAD_BYTES}
    response = render_report_page(
        request, reports.ANALYSES, permissions.get_visible_analyses(get_principal(request)), "bots/home.html", context
    )
    response.status_code = 400 if form.errors else response.status_code
    return response


@require_safe
def show_aggregated_scores(request: HttpRequest) -> HttpResponseBase:
    analyses = permissions.get_selected_analyses(get_principal(request), request.GET.getlist("logs"))
    if not analyses:
        messages.error(request, "Select the logs to combine, one set for each site.")
        return redirect("bots")
    return render_report_page(
        request, reports.AGGREGATED_SCORES, analyses, "bots/aggregated_scores.html", {"analyses": analyses}
    )


@require_POST
def join_crawl(request: HttpRequest, analysis_id: int) -> HttpResponse:
    analysis, form = (
        permissions.find_analysis(get_principal(request), analysis_id),
        JoinForm(get_principal(request), request.POST),
    )
    try:
        if not form.is_valid():
            raise InvalidLogInputError("Choose one of your crawls.")
        for note in services.enqueue_join(analysis, form.cleaned_data["crawl"]):
            messages.warning(request, note)
    except InvalidLogInputError as error:
        messages.error(request, str(error))
    return redirect("bots-joined", analysis.pk)


@require_POST
def delete_analysis(request: HttpRequest, analysis_id: int) -> HttpResponse:
    services.delete_analysis(permissions.find_analysis(get_principal(request), analysis_id))
    messages.success(request, "The scores were deleted.")
    return redirect("bots")

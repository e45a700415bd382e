"""Views for managing search sources."""

import msgspec
from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from crawler.exceptions import InvalidOptionsError
from sentinel.reports.exporters import build_download
from sentinel.reports.query_params import Selection
from sentinel.reports.tables import Table
from sentinel.search.metasearch.forms import SourceForm, SourceTestForm
from sentinel.search.metasearch.reports import SOURCES
from sentinel.search.metasearch.runner import probe_source
from sentinel.search.metasearch.sources import (
    MAX_FILE_BYTES,
    MAX_SOURCES,
    export_sources,
    get_definition,
    get_user_sources,
    import_sources,
    save_source,
)


@require_GET
def list_sources(request: HttpRequest) -> HttpResponseBase:
    table = Table(request, SOURCES, request.user, Selection(size=MAX_SOURCES))
    return render(request, "search/sources.html", {"table": table})


@require_http_methods(["GET", "POST"])
def edit_source(request: HttpRequest, source_id: int | None = None) -> HttpResponseBase:
    source = get_object_or_404(get_user_sources(request.user), pk=source_id) if source_id is not None else None
    form = (
        SourceForm(request.POST or None)
        if request.POST or not source
        else SourceForm.from_definition(get_definition(source))
    )
    test_form, client = SourceTestForm(request.user, request.POST if "test" in request.POST else None), None
    if form.is_valid() and test_form.is_valid():
        client = probe_source(form.definition, **test_form.cleaned_data)
    elif form.is_valid() and not test_form.is_bound:
        try:
            save_source(request.user, form.definition, source)
        except InvalidOptionsError as error:
            form.add_option_errors(error)
        else:
            messages.success(request, f"“{form.definition.name}” is saved.")
            return redirect("search-sources")
    groups = sorted({get_definition(user_source).group for user_source in get_user_sources(request.user)} - {""})
    context: dict[str, object] = {"source": source, "form": form, "test_form": test_form, "groups": groups}
    if client:
        context |= {"source_response": msgspec.to_builtins(client.source_response), "links": client.last_page}
    return render(request, "search/source.html", context, status=400 if form.errors or test_form.errors else 200)


@require_POST
def delete_source(request: HttpRequest, source_id: int) -> HttpResponseBase:
    get_object_or_404(get_user_sources(request.user), pk=source_id).delete()
    return redirect("search-sources")


@require_GET
def download_sources(request: HttpRequest) -> HttpResponseBase:
    return build_download([export_sources(get_user_sources(request.user))], "search-sources.toml", "application/toml")


@require_POST
def upload_sources(request: HttpRequest) -> HttpResponseBase:
    file = request.FILES.get("file")
    try:
        count = len(import_sources(request.user, file.read(MAX_FILE_BYTES + 1) if file else b""))
    except ValueError as error:
        messages.error(request, f"Nothing was imported. {error}")
    else:
        messages.success(request, f"{count} source{'s were' if count != 1 else ' was'} imported.")
    return redirect("search-sources")

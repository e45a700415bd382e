"""Meta-search views."""

from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from crawler.exceptions import InvalidOptionsError
from sentinel.crawls.permissions import get_editable_crawl, get_principal
from sentinel.reports.tables import render_report_page
from sentinel.search.metasearch.fetching import UnreadablePageError
from sentinel.search.metasearch.forms import MetaSearchForm
from sentinel.search.metasearch.orphans import has_followed_all_links
from sentinel.search.metasearch.reports import META_SEARCH_RESULTS, SEARCHES, iter_rejected_results
from sentinel.search.metasearch.site_search import find_site_search
from sentinel.search.metasearch.sources import get_or_create_source
from sentinel.search.models import Discovery, MetaSearch


def get_search_or_404(request: HttpRequest, search_id: int) -> MetaSearch:
    return get_object_or_404(MetaSearch, pk=search_id, owner=request.user)


@require_http_methods(["GET", "POST"])
def start_meta_search(request: HttpRequest) -> HttpResponseBase:
    form = MetaSearchForm(request.user, request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        return redirect(form.start_search())
    response = render_report_page(request, SEARCHES, request.user, "search/engines.html", {"form": form})
    if form.errors:
        response.status_code = 400
    return response


@require_GET
def show_results(request: HttpRequest, search_id: int) -> HttpResponseBase:
    search = get_search_or_404(request, search_id)
    context = {
        "search": search,
        "rejected": list(iter_rejected_results(search)),
        "repeat_url": _build_repeat_url(search),
    }
    if search.crawl:
        result_urls = {result["url"] for result in search.results}
        discovered = Discovery.objects.filter(crawl=search.crawl).values_list("url", flat=True)
        context["orphans"] = len(result_urls.intersection(discovered))
        context["can_detect_orphans"] = has_followed_all_links(search.crawl)
    return render_report_page(request, META_SEARCH_RESULTS, search, "search/engine_results.html", context)


def _build_repeat_url(search: MetaSearch) -> str:
    names, groups = ({definition.get(key, "") for definition in search.definitions} for key in ("name", "group"))
    group = groups.pop() if len(groups) == 1 else ""
    sources = f"source:{names.pop()}" if len(names) == 1 else f"group:{group}" if group else "all"
    parameters = {"crawl": search.crawl_id or "", "result_pages": search.result_pages, "fetch": search.fetch}
    return reverse("meta-searches", query={"query": search.query, "sources": sources, **parameters})


@require_GET
def show_results_map(request: HttpRequest, search_id: int) -> HttpResponseBase:
    from sentinel.maps.graph_scene import build_graph_scene  # Lazy: both import networkx.
    from sentinel.search.metasearch.graph import LEGEND, build_results_graph

    search = get_search_or_404(request, search_id)
    scene = build_graph_scene(graph, legend=LEGEND) if (graph := build_results_graph(search)) else None
    return render(request, "search/engine_map.html", {"search": search, "scene": scene})


@require_POST
def delete_meta_search(request: HttpRequest, search_id: int) -> HttpResponseBase:
    get_search_or_404(request, search_id).delete()
    return redirect("meta-searches")


@require_POST
def add_site_search(request: HttpRequest, crawl_id: int) -> HttpResponseBase:
    crawl, query = get_editable_crawl(get_principal(request), crawl_id), request.POST.get("q", "")
    try:
        source = get_or_create_source(request.user, find_site_search(crawl))
    except (UnreadablePageError, InvalidOptionsError) as error:
        messages.warning(request, f"{error} You can add the source manually under Search, then Sources.")
        return redirect(reverse("crawl-search", args=[crawl_id], query={"q": query}))
    messages.success(request, f"The site’s own search was added to your sources as “{source.name}”.")
    return redirect(
        reverse("meta-searches", query={"query": query, "sources": f"source:{source.name}", "crawl": crawl_id})
    )

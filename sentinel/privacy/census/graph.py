"""The graph of sites and the third parties that they contact, limited to a readable size."""

import networkx as nx

from crawler.urls import get_site_key
from sentinel.maps import palette
from sentinel.privacy.entities import RECORDING, TRACKING
from sentinel.privacy.models import Census, Contact, PartyStats

MAX_SITES, MAX_PARTIES = 150, 60
LEGEND = {
    "Site": palette.BLUE,
    "Tracker": palette.AMBER,
    "Session recorder": palette.RED,
    "Other third party": palette.GREY,
}


def build_tracker_graph(census: Census) -> "nx.DiGraph[str]":
    """Return the graph of the first MAX_SITES sites with third parties and the MAX_PARTIES most common ones."""
    sites = census.sites.filter(third_parties__gt=0).order_by("list_index")[:MAX_SITES]
    urls = dict(sites.values_list("pk", "url"))
    top = PartyStats.objects.filter(census=census).order_by("-sites", "domain")[:MAX_PARTIES]
    stats_by_domain = {stats.domain: stats for stats in reversed(top)}
    contacts = Contact.objects.filter(site__in=urls, before_consent=True, party="third", domain__in=stats_by_domain)
    max_site_count = max((stats.sites for stats in stats_by_domain.values()), default=0) or 1
    graph: nx.DiGraph[str] = nx.DiGraph()
    for pk, domain in contacts.values_list("site", "domain"):
        stats, census_url = stats_by_domain[domain], census.get_absolute_url()
        kind = (
            "Session recorder"
            if stats.category == RECORDING
            else "Tracker"
            if stats.category in TRACKING
            else "Other third party"
        )
        graph.add_node(
            f"site-{pk}", label=get_site_key(urls[pk]), colour=LEGEND["Site"], size=14, href=f"{census_url}sites/{pk}/"
        )
        style = {"colour": LEGEND[kind], "size": 18 + 30 * (stats.sites / max_site_count) ** 0.5, "shape": "diamond"}
        graph.add_node(f"party-{stats.pk}", label=domain, href=f"{census_url}contacts/?domain={domain}", **style)
        graph.add_edge(f"site-{pk}", f"party-{stats.pk}")
    return graph

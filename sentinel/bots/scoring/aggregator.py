"""The single pass over all log records. Visitors' IP addresses are not passed on."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from crawler.records import ResourceType
from crawler.resource_types import detect_kind_from_url
from sentinel.bots.logs.records import LogRecord, normalize_site_name
from sentinel.bots.logs.redaction import REDACTED_ADDRESS
from sentinel.bots.scoring.engines import get_referring_engine
from sentinel.bots.scoring.path_counter import PathCounter, strip_campaign_parameters
from sentinel.bots.scoring.registry import NO_CLAIM, PERSON, BotRegistry
from sentinel.bots.scoring.temporary_store import SLOT_MILLISECONDS, Fetch, TemporaryStore, VisitorType
from sentinel.bots.scoring.user_agents import MAX_AGENT_LENGTH

MAX_SITES = 1_000
_MAX_TARGET_LENGTH = 2_000
_MAX_HOST_LENGTH = 300
_MIN_ADDRESS_LENGTH = len("1.2.3.4")
_SUBRESOURCE_TYPES = (ResourceType.IMAGE, ResourceType.STYLESHEET, ResourceType.SCRIPT, ResourceType.FONT)
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)  # The browser repeats the referrer in the request for the target.


@dataclass
class SiteStats:
    index: int
    name: str  # empty for lines that name none
    first_at: int
    last_at: int
    requests: int = 0
    people: int = 0
    referred: Counter[str] = field(default_factory=Counter)  # by engine

    def merge_stats(self, other: "SiteStats") -> None:
        self.first_at, self.last_at = min(self.first_at, other.first_at), max(self.last_at, other.last_at)
        self.requests += other.requests
        self.people += other.people
        self.referred += other.referred


class RequestAggregator:
    def __init__(self, store: TemporaryStore, *, record_claims: bool) -> None:
        self.store, self.paths, self.registry = store, PathCounter(store), BotRegistry()
        self.sites: dict[str, SiteStats] = {}
        self._record_claims = record_claims

    def add_requests(self, requests: list[LogRecord]) -> None:
        not_found_hits = []
        by_bots: defaultdict[tuple[int, int, int, int], list[Fetch]] = defaultdict(list)
        by_people: defaultdict[int, list[str]] = defaultdict(list)
        get_cached_index, host, site = self.registry.by_agent.get, None, SiteStats(0, "", 0, 0)
        for request in requests:
            timestamp, target, address = request.timestamp, request.target[:_MAX_TARGET_LENGTH], request.address
            if request.host != host:
                host, site = request.host, self._get_site(request.host, timestamp)
            site.requests += 1
            if timestamp > site.last_at:
                site.last_at = timestamp
            elif timestamp < site.first_at:
                site.first_at = timestamp
            if address in target:
                target = _redact_address(address, target)
            agent = (request.agent or "")[:MAX_AGENT_LENGTH]
            if (bot_index := get_cached_index(agent)) is None:
                bot_index = self.registry.register_agent(_redact_address(address, agent))
            if bot_index >= 0:
                claim = self.registry.record_claim(bot_index, address, site.index) if self._record_claims else NO_CLAIM
                by_bots[bot_index, site.index, timestamp // SLOT_MILLISECONDS, claim].append(
                    (timestamp, target, request.status, request.size)
                )
            elif bot_index == PERSON:
                site.people += 1
                if (engine := get_referring_engine(request.referrer[:_MAX_HOST_LENGTH])) and _is_visit(
                    target, request.status
                ):
                    site.referred[engine] += 1
                if "?" in target:
                    target = strip_campaign_parameters(target)
                by_people[site.index].append(target)
                if request.status in (404, 410):
                    not_found_hits.append((site.index, target, _sanitize_referrer(request.referrer, address)))
        self.store.add_fetches(by_bots)
        self.store.add_not_found_hits(not_found_hits)
        for site_index, targets in by_people.items():
            self.paths.count_hits(site_index, VisitorType.PEOPLE, targets)

    def _get_site(self, host: str, timestamp: int) -> SiteStats:
        name = normalize_site_name(host)
        if name not in self.sites and len(self.sites) >= MAX_SITES:
            name = ""
        if name not in self.sites:
            self.sites[name] = SiteStats(len(self.sites), name, timestamp, timestamp)
        return self.sites[name]


def _is_visit(target: str, status: int) -> bool:
    return status not in _REDIRECT_STATUSES and detect_kind_from_url(target) not in _SUBRESOURCE_TYPES


def _redact_address(address: str, text: str) -> str:
    return text.replace(address, REDACTED_ADDRESS) if len(address) >= _MIN_ADDRESS_LENGTH else text


def _sanitize_referrer(referrer: str, address: str) -> str:
    """Return `referrer` without the client's `address` and without its query, which can contain user input."""
    return "" if referrer == "-" else _redact_address(address, referrer.partition("?")[0])[:_MAX_TARGET_LENGTH]

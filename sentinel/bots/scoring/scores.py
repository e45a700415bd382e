"""Select the sites to score and compute each crawler's statistics, after the logs are read."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.scoring.aggregator import RequestAggregator, SiteStats
from sentinel.bots.scoring.bot_stats import BotStats, Period
from sentinel.bots.scoring.path_counter import strip_campaign_parameters
from sentinel.bots.scoring.reverse_dns import Resolver
from sentinel.bots.scoring.robots_policies import RobotsPolicySet
from sentinel.bots.scoring.temporary_store import VisitorType


class BotScorer:
    def __init__(
        self,
        aggregator: RequestAggregator,
        policies: RobotsPolicySet,
        only_site: str = "",
        resolver: Resolver | None = None,
    ) -> None:
        """`only_site` excludes the lines of other sites. With a `resolver`, impostors are scored separately."""
        self._aggregator, self._policies = aggregator, policies
        aggregator.paths.flush()
        selected_sites = [site for site in aggregator.sites.values() if site.name in (only_site, "") or not only_site]
        if not selected_sites:
            raise InvalidLogInputError(
                f"The logs have no line for {only_site}. "
                f"They cover {_format_site_names(list(aggregator.sites.values()))}."
            )
        if resolver:
            aggregator.store.reassign_claims(
                aggregator.registry.find_impostors(resolver, {site.index for site in selected_sites}).items()
            )
        selected_sites = self._merge_unnamed_site(selected_sites, only_site)
        self.sites = sorted(
            (site for site in selected_sites if policies.has_site(site.name)), key=lambda site: -site.requests
        )
        self.excluded_sites = [site for site in aggregator.sites.values() if site.name and site not in self.sites]
        if not self.sites:
            raise InvalidLogInputError(f"No robots.txt was given for {_format_site_names(selected_sites)}.")
        self.period = Period.create_for_range(
            min(site.first_at for site in self.sites), max(site.last_at for site in self.sites)
        )
        self.referred = sum((site.referred for site in self.sites), Counter[str]())

    def get_notes(self) -> list[str]:
        notes = (
            [f"Lines for other sites were skipped: {_format_site_names(self.excluded_sites)}."]
            if self.excluded_sites
            else []
        )
        return notes + ["robots.txt sets no rules, so no crawler could violate one."] * self._policies.is_empty()

    def iter_bot_stats(self) -> Iterator[BotStats]:
        """Yield the statistics of each crawler, and count its hits on each path."""
        sites = {site.index: site for site in self.sites}
        selected_batches = (batch for batch in self._aggregator.store.iter_sorted_fetches() if batch[1] in sites)
        for bot_index, batches in groupby(selected_batches, itemgetter(0)):
            bot = self._aggregator.registry.bots[bot_index]
            bot_stats = BotStats(bot, self.period, self.referred[bot.engine])
            visitor_type = VisitorType.ENGINES if bot.crawler.kind == "search-engine" else VisitorType.OTHER_BOTS
            for _, site, fetches, complete_before in batches:
                evaluator = self._policies.get_evaluator(sites[site].name, bot.crawler.token)
                targets = bot_stats.add_fetches(sites[site], evaluator, fetches, complete_before)
                self._aggregator.paths.count_hits(
                    site,
                    visitor_type,
                    [strip_campaign_parameters(target) if "?" in target else target for target in targets],
                )
            yield bot_stats

    def iter_packed_paths(self) -> Iterator[tuple[str, str, bytes]]:
        """Yield site name, VisitorType and packed hit counts. Call this after `iter_bot_stats` is exhausted."""
        self._aggregator.paths.flush()
        names = {site.index: site.name for site in self.sites}
        return (
            (names[site], visitor_type, packed)
            for site, visitor_type, packed in self._aggregator.store.iter_packed_paths()
            if site in names
        )

    def _merge_unnamed_site(self, sites: list[SiteStats], only_site: str) -> list[SiteStats]:
        """Assign the lines without a site name to the named site, if `sites` has exactly one."""
        unnamed, named = self._aggregator.sites.get(""), [site for site in sites if site.name]
        if unnamed and len(named) == 1:
            self._aggregator.store.move_site(unnamed.index, named[0].index)
            named[0].merge_stats(unnamed)
            return named
        if unnamed and not named:
            unnamed.name = only_site
        return sites


def _format_site_names(sites: list[SiteStats], max_names: int = 5) -> str:
    names = [site.name or "lines that name no site" for site in sorted(sites, key=lambda site: -site.requests)]
    return ", ".join(names[:max_names]) + (f" and {len(names) - max_names:,} more" if len(names) > max_names else "")

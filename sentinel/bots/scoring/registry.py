"""Assign an index to each crawler in the logs, and optionally separate impostors."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from sentinel.bots.scoring.engines import get_engine_name, get_operator_domains
from sentinel.bots.scoring.reverse_dns import Identity, Resolver, verify_address
from sentinel.bots.scoring.user_agents import UNLISTED, CrawlerInfo, detect_crawler, is_unnamed

PERSON, UNNAMED = -1, -2
NO_CLAIM = -1
MAX_UNLISTED_BOTS = 1_000  # Some clients generate a new name for each request.
MAX_DNS_LOOKUPS = 2_000
_MAX_CLAIMS = 100_000
_AGENT_CACHE_SIZE = 50_000
_DNS_CONCURRENCY = 32


@dataclass
class RegisteredBot:
    crawler: CrawlerInfo
    engine: str = ""
    domains: tuple[str, ...] = ()
    impostor: bool = False
    genuine: int | None = None  # requests that passed the reverse-DNS check

    @property
    def name(self) -> str:
        return f"{self.crawler.name} (impostor)" if self.impostor else self.crawler.name


@dataclass
class BotRegistry:
    bots: list[RegisteredBot] = field(default_factory=list)
    by_agent: dict[str, int] = field(default_factory=dict)  # an index into `bots`, PERSON or UNNAMED
    _by_name: dict[str, int] = field(default_factory=dict)
    _unlisted_count: int = 0
    _claims: dict[tuple[int, str], int] = field(default_factory=dict)  # by bot index and IP address
    _claim_counts: Counter[tuple[int, int]] = field(default_factory=Counter)  # requests by claim and site

    def register_agent(self, agent: str) -> int:
        if len(self.by_agent) >= _AGENT_CACHE_SIZE:
            self.by_agent.clear()
        crawler = detect_crawler(agent)
        bot_index = self._register_crawler(crawler) if crawler else UNNAMED if is_unnamed(agent) else PERSON
        self.by_agent[agent] = bot_index
        return bot_index

    def record_claim(self, bot_index: int, address: str, site: int) -> int:
        """Return an id for the claim that `address` is the bot `bot_index`, so that `address` stays in memory only."""
        if not self.bots[bot_index].domains:
            return NO_CLAIM
        if len(self._claims) < _MAX_CLAIMS:
            self._claims.setdefault((bot_index, address[:64]), len(self._claims))
        if (claim := self._claims.get((bot_index, address[:64]), NO_CLAIM)) != NO_CLAIM:
            self._claim_counts[claim, site] += 1
        return claim

    def find_impostors(self, resolver: Resolver, sites: set[int]) -> dict[int, int]:
        """Verify the most active IP addresses on `sites`. Return the impostor's bot index for each false claim."""
        requests: Counter[int] = Counter()
        for (claim, site), count in self._claim_counts.items():
            if site in sites:
                requests[claim] += count
        claimants = list(self._claims)
        busiest = [(claim, *claimants[claim]) for claim, _ in requests.most_common(MAX_DNS_LOOKUPS)]
        with ThreadPoolExecutor(_DNS_CONCURRENCY) as pool:
            identities = list(
                pool.map(lambda lookup: verify_address(lookup[2], self.bots[lookup[1]].domains, resolver), busiest)
            )
        impostor_indexes = {}
        for (claim, bot_index, _), identity in zip(busiest, identities, strict=True):
            bot = self.bots[bot_index]
            bot.genuine = (bot.genuine or 0) + requests[claim] * (identity is Identity.GENUINE)
            if identity is Identity.IMPOSTOR:
                impostor_indexes[claim] = self._register_bot(
                    RegisteredBot(CrawlerInfo(bot.crawler.name), impostor=True)
                )
        return impostor_indexes

    def _register_crawler(self, crawler: CrawlerInfo) -> int:
        if crawler.kind == UNLISTED and crawler.name.lower() not in self._by_name:
            self._unlisted_count += 1
            if self._unlisted_count > MAX_UNLISTED_BOTS:
                return UNNAMED
        bot_index = self._register_bot(
            RegisteredBot(crawler, get_engine_name(crawler.token), get_operator_domains(crawler.token))
        )
        if self.bots[bot_index].crawler.kind == UNLISTED and crawler.kind != UNLISTED:
            self.bots[bot_index].crawler = crawler
        return bot_index

    def _register_bot(self, bot: RegisteredBot) -> int:
        bot_index = self._by_name.setdefault(bot.name.lower(), len(self.bots))
        if bot_index == len(self.bots):
            self.bots.append(bot)
        return bot_index

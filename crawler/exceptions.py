"""The crawler's exception hierarchy. Messages are shown to the user."""

from enum import StrEnum

from crawler.coverage import GapCause


class CrawlerError(Exception):
    pass


class InvalidOptionsError(CrawlerError):
    def __init__(self, option_errors: dict[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {message}" for name, message in option_errors.items()))
        self.option_errors = option_errors


class CrawlStartError(CrawlerError):
    """The start page cannot be crawled. `gap_cause` becomes the coverage gap of the failed crawl."""

    def __init__(self, message: str, hint: str, gap_cause: GapCause = GapCause.FAILED) -> None:
        super().__init__(f"{message} {hint}")
        self.error_message, self.error_hint, self.gap_cause = message, hint, gap_cause


class NetworkUnavailableError(CrawlerError):
    """The crawled site was unreachable for longer than the outage timeout. The crawl can be resumed."""


class LimitExceededError(CrawlerError):
    """A document exceeds a limit in `crawler.limits`, or cannot be loaded."""


class FetchErrorCode(StrEnum):
    NO_SUCH_HOST = "no-such-host"
    REFUSED = "refused"
    CERTIFICATE = "certificate"
    INCOMPLETE_CHAIN = "incomplete-chain"
    TLS = "tls"
    PROXY = "proxy"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    DROPPED = "dropped"
    INCOMPLETE_BODY = "cut-off"
    PROTOCOL_ERROR = "garbled"
    UNDECODABLE = "undecodable"
    REDIRECT_LOOP = "redirect-loop"
    BUSY = "busy"
    ROBOTS = "robots"
    ROBOTS_UNREADABLE = "robots-unreadable"
    NETWORK_POLICY = "guard"
    OUT_OF_SCOPE = "off-limits"
    ACTION = "action"
    LOGOUT = "logout"


class FetchError(CrawlerError):
    """A request received no response, or a policy prevented it."""

    def __init__(self, code: FetchErrorCode, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason
        self.status = status  # of the robots.txt response, if that is the cause

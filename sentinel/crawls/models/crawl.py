from pathlib import PurePosixPath
from typing import Any, ClassVar

from django.conf import settings
from django.db import models

from crawler import limits
from crawler.options import CrawlOptions
from crawler.url_alias import NO_ALIAS, UrlAlias
from crawler.urls import get_directory_url
from sentinel.crawls.coverage import Coverage, build_coverage

LIST_SITE_PREFIX = "list "  # No host name has a space.
DRAWING_SITE_PREFIX = "map "
PLACEHOLDER_URL = "https://site.invalid/"  # Of drawn pages without a URL. No resolver answers for this domain.
_BUILD_NAMES = frozenset(
    {
        "html",
        "dirhtml",
        "build",
        "site",
        "public",
        "public_html",
        "dist",
        "out",
        "output",
        "www",
        "htdocs",
        "docs",
        "doc",
    }
    | {"book", "vitepress", "target"}
)


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"


class RequestedAction(models.TextChoices):
    """The user's last request. The lease holder applies it at its next checkpoint."""

    RUN = "run"
    PAUSE = "pause"
    STOP = "stop"


class _UndeletedManager(models.Manager["Crawl"]):
    def get_queryset(self) -> models.QuerySet["Crawl"]:
        return super().get_queryset().filter(deleted=False)


class Crawl(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="crawls")
    name = models.CharField(max_length=200, blank=True)
    input_url = models.TextField()  # Without a scheme, both https and http are tried.
    url = models.TextField()  # After the crawl starts, the start URL after redirects.
    site = models.TextField(db_index=True)  # Groups the crawls of one site.
    options = models.JSONField(default=dict)
    secrets = models.TextField(blank=True)  # The secret options, encrypted, until the crawl ends.
    signed_in = models.BooleanField(default=False)
    login_digest = models.CharField(max_length=32, blank=True, db_default="")  # Equal for crawls as the same account.
    trusted = models.BooleanField(default=False)  # Whether the start URL may be a private address.

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    requested_action = models.CharField(max_length=10, choices=RequestedAction, default=RequestedAction.RUN)
    is_paused_by_operator = models.BooleanField(db_default=False, default=False)  # Then only staff may resume it.
    error_message = models.TextField(blank=True)  # Why the crawl failed or paused automatically.
    error_hint = models.TextField(blank=True)
    deleted = models.BooleanField(default=False)  # Soft delete: a background task purges the rows.

    lease_token = models.PositiveIntegerField(default=0)
    lease_holder = models.CharField(max_length=300, blank=True)
    lease_until = models.DateTimeField(null=True)

    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0)  # Running time, excluding pauses.

    progress = models.JSONField(default=dict)  # crawler.records.Progress, and `speed` in URLs a second
    resume_state = models.JSONField(default=dict)  # crawler.records.ResumeState
    summary = models.JSONField(default=dict)  # store.summary.build_summary
    revision = models.PositiveIntegerField(default=0)  # Incremented on each refresh of the lists and summary.
    has_stale_roles = models.BooleanField(db_default=False, default=False)  # A RoleOverride changed since the refresh.

    objects: ClassVar[models.Manager["Crawl"]] = _UndeletedManager()
    including_deleted: ClassVar[models.Manager["Crawl"]] = models.Manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name or self.site_name

    def get_absolute_url(self) -> str:
        return f"/crawls/{self.pk}/"

    def rename(self, name: str) -> None:
        self.name = " ".join(name.split())
        self.save(update_fields=["name"])

    @property
    def public_options(self) -> CrawlOptions:
        """The crawl options, excluding secrets."""
        return CrawlOptions.restore(self.options)

    @property
    def root(self) -> int | None:
        """The start page's URL index, or None until it has been parsed."""
        root: int | None = self.resume_state.get("root")
        return root

    @property
    def is_directory_crawl(self) -> bool:
        """Whether a local directory was crawled.

        `site` is then its path, because its port may differ between crawls.
        """
        return self.site.startswith("/")

    @property
    def is_list_crawl(self) -> bool:
        """Whether a list of URLs was checked, without following links. Each list is a `site` of its own."""
        return self.site.startswith(LIST_SITE_PREFIX)

    @property
    def is_imported(self) -> bool:
        """Whether it was made from a file or as an empty map, and so never ran."""
        return self.state == State.FINISHED and self.started_at is None and not self.trusted

    @property
    def is_drawing(self) -> bool:
        """Whether it was imported without the results of any crawl. Each drawing is a `site` of its own."""
        return self.site.startswith(DRAWING_SITE_PREFIX)

    @property
    def creation_label(self) -> str:
        """The verb that goes with `created_at` in a report."""
        return "Created" if self.is_drawing else "Imported" if self.is_imported else "Crawled"

    @property
    def is_live_site(self) -> bool:
        """Whether it stands for a site on a web server, which can be monitored or connected to."""
        return not (self.is_directory_crawl or self.is_list_crawl or self.is_drawing)

    @property
    def has_placeholder_url(self) -> bool:
        return self.url.startswith(PLACEHOLDER_URL)

    @property
    def site_name(self) -> str:
        """`site`, a drawing's name, or a directory's project name. Clients and guests must not see its path."""
        if self.is_drawing:
            return self.name or "Map"
        if not self.is_directory_crawl:
            return self.site
        path = PurePosixPath(self.site)
        # A home directory's name is a user's, and names no project.
        projects = (item for item in (path, *path.parents) if item.parent.name not in ("home", "Users", ""))
        return next((item.name for item in projects if item.name.lower().lstrip("._") not in _BUILD_NAMES), path.name)

    @property
    def url_alias(self) -> UrlAlias:
        """Where a directory is served and published. It changes no URL of another crawl."""
        if not self.is_directory_crawl:
            return NO_ALIAS
        return UrlAlias(*self.resume_state.get("url_alias") or ("", get_directory_url(self.input_url)))

    @property
    def is_active(self) -> bool:
        return self.state in (State.QUEUED, State.RUNNING)

    @property
    def has_ended(self) -> bool:
        return self.state in (State.FINISHED, State.STOPPED, State.FAILED)

    @property
    def coverage(self) -> Coverage:
        """What the crawl did not see. Consult it before calling anything healthy, removed or fixed."""
        return build_coverage(self)

    @property
    def is_incremental(self) -> bool:
        """Whether some results were carried over from an earlier crawl without a request."""
        return bool((self.resume_state.get("recrawl") or {}).get("carried_count"))

    @property
    def recrawl_message(self) -> str:
        """What a crawl with the `incremental` option has reused. Empty for other crawls."""
        if not self.options.get("incremental") or not (state := self.resume_state.get("recrawl")):
            return ""
        carried = f"{state['carried_count']:,} URL{'' if state['carried_count'] == 1 else 's'}"
        if state["full_reason"]:
            external = f" Recent checks of other sites were reused for {carried}." * self.is_incremental
            return f"This is a full crawl, not an incremental one. {state['full_reason']}{external}"
        if not self.is_incremental and not self.has_ended:
            return ""  # It may still be looking for changes.
        return (
            f"Incremental crawl: {carried} carried over from crawl {state['base_id']} without a request. "
            f"None has gone unchecked for more than {limits.MAX_UNCHECKED_DAYS} days."
        )

    @property
    def is_truncated(self) -> bool:
        """Whether `max_urls` left some URLs unchecked."""
        return bool(self.summary.get("causes", {}).get("max-urls"))


def make_crawl_reference(*, null: bool = False) -> Any:
    """Return a foreign key without a constraint. The rows are deleted in the background with their crawl."""
    return models.ForeignKey(Crawl, models.DO_NOTHING, null=null, related_name="+", db_constraint=False)

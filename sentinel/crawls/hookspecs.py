"""Extension points of crawls."""

from argparse import ArgumentParser
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from django.contrib.auth.models import User
from django.http import HttpRequest

from crawler.options import CrawlOptions
from sentinel.accounts.principal import Principal
from sentinel.core.hooks import Hook, Registry
from sentinel.core.navigation import CrawlLink
from sentinel.crawls.models import Crawl, Job, JobKind
from sentinel.jobs.leases import JobLease

if TYPE_CHECKING:
    from crawler.http.rate_limits import SlotReserver
    from crawler.records import Batch, CrawlControl
    from sentinel.crawls.store.graph import LinkGraph
    from sentinel.crawls.store.listings import Transaction


class JobHandler(NamedTuple):
    kind: JobKind
    run: Callable[[Job, JobLease], str]  # Returns the job's message.


JOB_HANDLERS = Registry[JobHandler]("job_handlers")

# Returns the options with their default values reduced to the owner's limits.
clamp_options = Hook[Callable[[User, CrawlOptions], CrawlOptions]](required=True)
# Takes the owner, the start URL and the options. Raises InvalidOptionsError to reject the job.
check_options = Hook[Callable[[User, str, CrawlOptions], None]](required=True)
get_blocked_hosts = Hook[Callable[[], Iterable[str]]](required=True)
get_max_concurrent_crawls = Hook[Callable[[], int]](required=True)
# Mutates the control of a running job. The crawl is None for a job that belongs to no crawl.
update_crawl_control = Hook[Callable[[Crawl | None, "CrawlControl"], None]](required=True)
# The rate-limit backend that all processes share. It has exactly one implementation.
reserve_slot: "Hook[SlotReserver]" = Hook()

# Called inside the transaction of each checkpoint.
record_checkpoint = Hook[Callable[[Crawl, "Batch"], None]]()
# Called after the crawl's rows have changed. Writes belong inside the given transaction, which checks the lease.
analyze_crawl = Hook[Callable[[Crawl, "LinkGraph", "Transaction"], None]]()
# Deletes an app's data for a deleted crawl, before the crawl's own rows are deleted.
purge_crawl_data = Hook[Callable[[Crawl], None]]()
# Returns the crawls that the retention period must not delete.
get_retained_crawl_ids = Hook[Callable[[], Iterable[int]]](required=True)
# Returns the crawls that the request may read without owning them.
get_shared_crawl_ids = Hook[Callable[[HttpRequest], Iterable[int]]]()

get_crawl_links = Hook[Callable[[Principal, Crawl], Iterable[CrawlLink]]]("navigation")

# Extensions of `sentinel crawl`. The dictionary holds the parsed arguments.
add_crawl_arguments = Hook[Callable[[ArgumentParser], None]]("crawling")
finalize_crawl_command = Hook[Callable[[Crawl, dict[str, Any]], None]]("crawling")
report_crawl_failure = Hook[Callable[[Crawl, dict[str, Any]], None]]("crawling")

"""Compares two crawls by path, so that their hosts may differ. What the new crawl did not reach is unknown."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Min

from crawler.records import ACTION_SKIP_REASONS, DetectionType, ResourceType, Verdict
from crawler.scope import Scope
from sentinel.comparisons.models import UNKNOWN_KIND, ChangeKind, Probe, UrlState
from sentinel.comparisons.reachability import Reachability
from sentinel.comparisons.secondary_urls import find_dispensable_urls, find_secondary_urls
from sentinel.comparisons.snapshot import CrawlSnapshot
from sentinel.crawls.history import get_absolute_url, get_relative_url
from sentinel.crawls.models import Crawl, PageDetection, make_url_id
from sentinel.crawls.store.graph import CAUSES, Mask
from sentinel.repairs.models import IssueKind
from sentinel.repairs.models.issues import compute_issue_key
from sentinel.repairs.suggestions.broken_links import suggest_replacements

_PERMANENT_CONFIDENCE, _TEMPORARY_CONFIDENCE = 0.95, 0.6


class _Change(NamedTuple):
    snapshot: CrawlSnapshot  # the crawl that the row refers to
    url_index: int
    kind: str
    detail: str
    needs_redirect: bool = False
    needs_probe: bool = False


def find_changes(new: Crawl, old: Crawl) -> Iterator[dict[str, Any]]:
    comparison = _Comparison(CrawlSnapshot(old, new.url), CrawlSnapshot(new))
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    rows_needing_redirect = {}  # by relative URL
    for snapshot, url_index, kind, detail, needs_redirect, needs_probe in comparison.iter_changes():
        url = snapshot.relative_urls[url_index]
        rows[kind].append(
            row := _build_row(kind, make_url_id(snapshot.crawl.pk, url_index), snapshot.urls[url_index], detail)
        )
        if needs_probe:
            row["probe_url"] = url
        if needs_redirect:
            row["key"], rows_needing_redirect[url] = compute_issue_key(IssueKind.BROKEN, url, ""), row
    for url, (target, confidence) in comparison.suggest_targets(list(rows_needing_redirect)).items():
        rows_needing_redirect[url].update(suggestion=target, confidence=confidence)
    for url, source in find_new_emails(new, old).items():
        rows[ChangeKind.NEWLY_EXPOSED].append(
            _build_row(ChangeKind.NEWLY_EXPOSED, source, "mailto:" + url, "An e-mail address.")
        )
    return (row for kind in (*ChangeKind, UNKNOWN_KIND) for row in rows[kind])


def find_changed_indexes(old: CrawlSnapshot, new: CrawlSnapshot) -> list[tuple[int, int]]:
    """Return the index in `old` and in `new` of each URL that both crawls requested and that counts as changed."""
    return _Comparison(old, new).list_changed_indexes()


def find_new_emails(new: Crawl, old: Crawl | None) -> dict[str, int]:
    """Return the e-mail addresses that are in `new` but not in `old`, each with the id of its first page."""
    known = (
        PageDetection.objects.filter(crawl=old, topic=DetectionType.EMAIL).values_list("value", flat=True).distinct()
    )
    folded = {address.casefold() for address in known}
    found = (
        PageDetection.objects.filter(crawl=new, topic=DetectionType.EMAIL, is_redundant=False)
        .values("value")
        .annotate(first=Min("source"))
    )
    return {row["value"]: row["first"] for row in found.order_by("value") if row["value"].casefold() not in folded}


def _build_row(kind: str, node: int, url: str, detail: str) -> dict[str, Any]:
    return {
        "kind": str(kind),
        "node_id": node,
        "url": url,
        "detail": detail,
        "key": "",
        "suggestion": "",
        "confidence": None,
        "probe_url": "",
    }


class _Comparison:
    def __init__(self, old: CrawlSnapshot, new: CrawlSnapshot) -> None:
        self._old, self._new = old, new
        self._forward, self._backward = Reachability(old, new), Reachability(new, old)
        self._scope = Scope(new.crawl.url, new.crawl.public_options)
        self._has_exclusions = bool(new.crawl.public_options.exclude)
        self._probes = {probe.relative_url: probe for probe in Probe.objects.filter(crawl=new.crawl)}
        self._was_page, self._is_secondary = old.graph.distinct_pages, find_secondary_urls(new.graph)
        self._is_dispensable = find_dispensable_urls(old, new, self._forward.target_indexes)

    def iter_changes(self) -> Iterator[_Change]:
        old, new = self._old, self._new
        old_indexes = self._backward.target_indexes
        new_indexes = (~new.find_equal_pages(old, old_indexes)).nonzero()[0]
        for new_index, old_index in zip(new_indexes.tolist(), old_indexes[new_indexes].tolist(), strict=True):
            if old_index >= 0:
                if change := self._compare_url(old_index, new_index):
                    yield change
            elif new.verdicts[new_index] is Verdict.BROKEN:
                yield _Change(new, new_index, ChangeKind.NEWLY_BROKEN, new.reasons[new_index])
            elif (
                new.verdicts[new_index] is Verdict.OK
                and new.graph.internal[new_index]
                and not self._is_secondary[new_index]
                and self._backward.unlinked[new_index]
            ):
                yield _Change(new, new_index, ChangeKind.ADDED, new.titles[new_index])
        for old_index in self._forward.absent.nonzero()[0].tolist():
            if old.verdicts[old_index] is Verdict.BROKEN:
                if self._forward.unreferenced[old_index]:
                    yield _Change(old, old_index, ChangeKind.FIXED, "Nothing links to it any more.")
            elif self._is_working_internal_url(old_index):
                if change := self._describe_unrequested(old_index, -1):
                    yield change
            elif (
                old.verdicts[old_index] is Verdict.OK
                and old.graph.internal[old_index]
                and not self._is_dispensable[old_index]
                and self._forward.removed[old_index]
            ):
                yield _Change(old, old_index, ChangeKind.REMOVED, old.titles[old_index], needs_redirect=True)

    def list_changed_indexes(self) -> list[tuple[int, int]]:
        return [
            (int(self._backward.target_indexes[change.url_index]), change.url_index)
            for change in self.iter_changes()
            if change.kind == ChangeKind.CHANGED and change.snapshot is self._new
        ]

    def suggest_targets(self, relative_urls: list[str]) -> dict[str, tuple[str, float]]:
        """Return a target URL and a confidence for each of `relative_urls` that has one.

        A URL that worked by redirect gets its former target, or that target's replacement.
        """
        old, new = self._old, self._new
        finals = {relative_url: old.get_final_index(old.indexes[relative_url]) for relative_url in relative_urls}
        known = {final: self._find_working_url(final) for final in finals.values()}
        urls = {final: get_absolute_url(new.crawl, old.relative_urls[final]) for final, url in known.items() if not url}
        suggestions = suggest_replacements(new.crawl, urls.values(), earlier=[old.crawl])
        targets = {}
        for relative_url, final in finals.items():
            if known[final]:
                target, confidence = known[final], 1.0
            elif candidates := suggestions[urls[final]]:
                target, confidence = candidates[0].url, candidates[0].confidence
            else:
                continue
            if final != old.indexes[relative_url]:
                # A query on the target may be a signature or a return path, which held for one request only.
                is_stable = old.is_permanent_redirect(old.indexes[relative_url]) and "?" not in target
                confidence = min(confidence, _PERMANENT_CONFIDENCE if is_stable else _TEMPORARY_CONFIDENCE)
            targets[relative_url] = target, confidence
        return targets

    def _find_working_url(self, old_index: int) -> str:
        """Return where the URL at `old_index` leads on the new site, or "" if it is not known to work."""
        old, new, new_index = self._old, self._new, int(self._forward.target_indexes[old_index])
        if new_index >= 0 and new.get_state(new_index) is UrlState.WORKING:
            return str(new.urls[new.get_final_index(new_index)])
        if (probe := self._probes.get(old.relative_urls[old_index])) and probe.state == UrlState.WORKING:
            return probe.redirect_url or get_absolute_url(new.crawl, probe.relative_url)
        is_broken = new_index >= 0 and new.get_state(new_index) is UrlState.BROKEN
        return "" if old.graph.internal[old_index] or is_broken else str(old.urls[old_index])

    def _is_working_internal_url(self, old_index: int) -> bool:
        """Return whether the URL at `old_index` is on the start host, and worked directly or by redirect."""
        return self._old.relative_urls[old_index].startswith("/") and self._old.get_state(old_index) is UrlState.WORKING

    def _compare_url(self, old_index: int, new_index: int) -> _Change | None:
        old, new = self._old, self._new
        state, final_index = new.get_state(new_index), new.get_final_index(new_index)
        if old.verdicts[old_index] is Verdict.BROKEN:
            if state is UrlState.WORKING and new.verdicts[final_index] is Verdict.OK:
                detail = "It works again." if final_index == new_index else f"It redirects to {new.urls[final_index]}"
                return _Change(new, new_index, ChangeKind.FIXED, detail)
            return (
                _Change(new, new_index, ChangeKind.STILL_BROKEN, new.reasons[final_index])
                if state is UrlState.BROKEN
                else None
            )
        worked = bool(new.graph.internal[new_index]) and old.get_state(old_index) is UrlState.WORKING
        if state is UrlState.BROKEN and (worked or final_index == new_index):
            detail = _describe_failure(
                "" if final_index == new_index else new.urls[final_index], new.reasons[final_index]
            )
            return _Change(new, new_index, ChangeKind.NEWLY_BROKEN, detail, needs_redirect=worked)
        if state is UrlState.UNKNOWN and self._is_working_internal_url(old_index):
            return (
                None
                if CAUSES[new.graph.causes[new_index]] in ACTION_SKIP_REASONS
                else self._describe_unrequested(old_index, new_index)
            )
        if self._is_secondary[new_index] and (not self._was_page[old_index] or new.graph.generated[new_index]):
            return None
        if new.graph.internal[new_index] and (detail := self._describe_difference(old_index, new_index)):
            return _Change(new, new_index, ChangeKind.CHANGED, detail)
        return None

    def _describe_unrequested(self, old_index: int, new_index: int) -> _Change | None:
        """Describe a URL that worked, and has no clear result in the new crawl. `new_index` is -1 if absent."""
        if self._is_dispensable[old_index]:
            return None
        old, new, probe = self._old, self._new, self._probes.get(self._old.relative_urls[old_index])
        is_removed, final = bool(self._forward.removed[old_index]), old.get_final_index(old_index)
        if probe is None or probe.state == UrlState.UNKNOWN:
            # Fixing the links to a redirect leaves it unlinked, which says nothing about how it responds.
            is_unlinked_redirect = final != old_index and old.crawl.site == new.crawl.site
            if is_removed and not is_unlinked_redirect:
                detail = old.titles[old_index] if final == old_index else f"It redirected to {old.urls[final]}"
                return _Change(old, old_index, ChangeKind.REMOVED, detail, needs_redirect=True, needs_probe=True)
            if probe:
                detail = _describe_failure(probe.redirect_url, probe.reason)
            elif new_index >= 0:
                final_index = new.get_final_index(new_index)
                detail = _describe_failure(
                    "" if final_index == new_index else new.urls[final_index], new.reasons[final_index]
                )
            else:
                pattern = self._has_exclusions and self._scope.find_exclude_pattern(
                    get_absolute_url(new.crawl, old.relative_urls[old_index])
                )
                detail = f"It matches the excluded pattern {pattern}" if pattern else ""
            return _Change(old, old_index, UNKNOWN_KIND, detail or "The new crawl did not reach it.", needs_probe=True)
        if probe.state == UrlState.BROKEN:
            kind = ChangeKind.REMOVED if new_index < 0 and not probe.redirect_url else ChangeKind.NEWLY_BROKEN
            detail = "Requested directly. " + _describe_failure(probe.redirect_url, probe.reason)
            return _Change(old, old_index, kind, detail, needs_redirect=True)
        if probe.state == UrlState.ACTION:
            return None
        if get_relative_url(new.crawl, probe.redirect_url or probe.relative_url) != old.relative_urls[final]:
            detail = f"It now redirects to {probe.redirect_url}" if probe.redirect_url else "It no longer redirects."
            return _Change(old, old_index, ChangeKind.CHANGED, detail)
        return _Change(old, old_index, ChangeKind.CHANGED, "It works, but is no longer linked.") if is_removed else None

    def _describe_difference(self, old_index: int, new_index: int) -> str:
        old, new = self._old, self._new
        old_verdict, new_verdict = old.verdicts[old_index], new.verdicts[new_index]
        if new_verdict is Verdict.REDIRECT and old_verdict in (Verdict.OK, Verdict.REDIRECT):
            moved = (
                old_verdict is Verdict.OK
                or old.relative_urls[old.get_final_index(old_index)]
                != new.relative_urls[new.get_final_index(new_index)]
            )
            return f"It now redirects to {new.urls[new.get_final_index(new_index)]}" if moved else ""
        if new_verdict is not Verdict.OK or old_verdict not in (Verdict.OK, Verdict.REDIRECT):
            return ""
        if old_verdict is Verdict.REDIRECT:
            return "It no longer redirects."
        if old.pages.is_parsed[old_index] and new.pages.is_parsed[new_index]:
            if (is_noindex := new.pages.is_noindex[new_index]) != old.pages.is_noindex[old_index]:
                return "It now says noindex." if is_noindex else "It no longer says noindex."
            if (canonical := new.pages.canonicals[new_index]) != old.pages.canonicals[old_index]:
                return f"Its canonical is now {canonical}" if canonical else "It no longer names another canonical."
            if old.titles[old_index] != new.titles[new_index]:
                return f"The title was “{old.titles[old_index]}” and is now “{new.titles[new_index]}”."
            if old.pages.digests[old_index] != new.pages.digests[new_index]:
                return "The text has changed."
            is_same = old.pages.description_hashes[old_index] == new.pages.description_hashes[new_index]
            return "" if is_same else "The description has changed."
        sizes = old.sizes[old_index], new.sizes[new_index]
        if None in sizes or sizes[0] == sizes[1] or self._pages[new_index]:
            return ""
        return f"The size was {sizes[0]:,} bytes and is now {sizes[1]:,}."

    @cached_property
    def _pages(self) -> Mask:
        return self._new.graph.has_kind(ResourceType.PAGE)


def _describe_failure(redirect_url: str, reason: str) -> str:
    return f"It now redirects to {redirect_url} {reason and f'({reason})'}".strip() if redirect_url else reason

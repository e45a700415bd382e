import random

import networkx as nx
import pytest

from crawler.frontier import Frontier
from crawler.records import Document, FetchResult, LinkFlags, SkipReason, Verdict
from crawler.urls import MALFORMED

SITE = "https://site.test/"
OK = FetchResult(Verdict.OK, status=200)


def create_frontier(max_depth=None):
    frontier = Frontier(max_depth, lambda url: url.startswith(SITE))
    frontier.add_start_url(SITE)
    return frontier


def record_page(frontier, url_index, flags_by_path):
    frontier.finish_url(url_index, OK)
    frontier.add_links(url_index, Document([SITE + path for path in flags_by_path], bytes(flags_by_path.values())))
    frontier.update_depths()


def pop_ready_paths(frontier):
    return [frontier.urls[url_index].removeprefix(SITE) for url_index in frontier.pop_ready_indexes()]


def pop_records(frontier):
    return {record.url.removeprefix(SITE): record for record in frontier.pop_changes()[0]}


def restore_copy(frontier):
    records, links, _ = frontier.pop_changes()
    restored = Frontier(None, lambda url: url.startswith(SITE))
    for record in sorted(records, key=lambda record: record.url_index):
        restored.restore_url(record)
    for record in links:
        restored.restore_links(record.source, record.targets, record.document.link_flags)
    return restored


def test_add_links_known_url_is_queued_once():
    frontier = create_frontier()
    record_page(frontier, 0, {"a": 0, "b": 0})
    record_page(frontier, 1, {"": 0, "b": 0, "c": 0})

    assert pop_ready_paths(frontier) == ["b", "c"]
    assert frontier.progress.pending == 2


def test_add_links_nofollow_target_is_deferred_until_followable_link():
    frontier = create_frontier()
    record_page(frontier, 0, {"a": 0, "b": LinkFlags.NOFOLLOW})
    assert pop_ready_paths(frontier) == ["a"]
    assert pop_records(frontier)["b"].result.cause is SkipReason.NOFOLLOW

    record_page(frontier, 1, {"b": 0})

    assert pop_ready_paths(frontier) == ["b"]


def test_add_links_malformed_url_is_broken_without_request():
    frontier = create_frontier()
    frontier.finish_url(0, OK)

    frontier.add_links(0, Document([MALFORMED + "http://["], b"\0"))

    assert frontier.pop_ready_indexes() == []
    assert pop_records(frontier)["http://["].result.verdict is Verdict.BROKEN


def test_claim_url_second_call_returns_false():
    frontier = create_frontier()

    assert [frontier.claim_url(0), frontier.claim_url(0)] == [True, False]


def test_cancel_url_queued_url_cannot_be_claimed():
    frontier = create_frontier()

    frontier.cancel_url(SITE, FetchResult(Verdict.SKIPPED))

    assert not frontier.claim_url(0)
    assert frontier.progress.pending == 0


def test_add_from_sitemap_unlinked_url_has_no_depth():
    frontier = create_frontier(max_depth=0)

    frontier.add_from_sitemap(SITE + "orphan")

    assert pop_ready_paths(frontier) == ["", "orphan"]
    assert pop_records(frontier)["orphan"].depth is None


def test_restore_url_only_pending_urls_are_queued():
    frontier = create_frontier()
    record_page(frontier, 0, {"a": 0, "b": 0, "c": LinkFlags.NOFOLLOW})
    frontier.finish_url(1, OK)

    assert pop_ready_paths(restore_copy(frontier)) == ["b"]


def test_add_seed_restored_url_is_queued_only_once():
    frontier = create_frontier()
    record_page(frontier, 0, {})
    restored = restore_copy(frontier)

    restored.add_seed(SITE)
    assert pop_ready_paths(restored) == [""]
    restored.finish_url(0, OK)
    restored.add_seed(SITE)

    assert pop_ready_paths(restored) == []


def test_revert_url_seed_reports_no_change():
    frontier = create_frontier()
    record_page(frontier, 0, {})
    restored = restore_copy(frontier)
    restored.add_seed(SITE)

    restored.revert_url(0)

    assert pop_records(restored) == {}
    assert restored.progress.pending == 0


@pytest.mark.parametrize("max_depth", [None, 2])
@pytest.mark.parametrize("seed", range(25))
def test_depths_any_visit_order_match_networkx(seed, max_depth):
    generator = random.Random(seed)
    paths = ["", *map(str, range(40))]
    flag_choices = [0, 0, 0, LinkFlags.EMBED, LinkFlags.REDIRECT]
    site = {path: {target: generator.choice(flag_choices) for target in generator.sample(paths, 3)} for path in paths}
    graph = nx.DiGraph(
        (path, target, {"weight": 0 if flags else 1}) for path in paths for target, flags in site[path].items()
    )
    frontier, queue, depths, visited_paths = create_frontier(max_depth), [], {}, []

    while queue := queue + frontier.pop_ready_indexes():
        url_index = queue.pop(generator.randrange(len(queue)))
        visited_paths.append(frontier.urls[url_index].removeprefix(SITE))
        record_page(frontier, url_index, site[visited_paths[-1]])
        records, _, updates = frontier.pop_changes()
        depths |= {record.url_index: record.depth for record in records}
        depths |= {index: depth for index, depth, _ in updates}

    expected = nx.single_source_dijkstra_path_length(graph, "", cutoff=max_depth)
    assert sorted(visited_paths) == sorted(expected)
    assert {path: depths[frontier.urls.index(SITE + path)] for path in visited_paths} == expected

"""Group a crawl's links into issues to decide on, locate and recheck."""

"""Privacy analysis of every crawl, without a browser."""

"""Building and querying a crawl's full-text index."""

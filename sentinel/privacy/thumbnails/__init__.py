"""Thumbnail images of a crawl's pages."""

"""Keyword search and semantic search of crawls, and meta-search through external engines."""

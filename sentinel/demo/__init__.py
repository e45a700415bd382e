"""A small built-in site to crawl as a demonstration."""

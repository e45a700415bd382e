"""Audit rules for the pages of a crawl."""

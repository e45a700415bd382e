"""Infers the parent of each page, as arrays indexed by URL index."""

"""Meta-search: query external search engines, then filter and rank their results locally."""

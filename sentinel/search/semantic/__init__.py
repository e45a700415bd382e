"""Semantic search: WordNet synonyms, and sentence embeddings if the `semantic` extra is installed."""

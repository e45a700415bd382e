"""Parse access logs into records. This package does not import Django."""

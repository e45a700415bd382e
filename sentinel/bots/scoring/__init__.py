"""Compute each crawler's scores from log records. This package does not import Django."""

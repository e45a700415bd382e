"""Scheduled crawls, notifications and CI checks."""

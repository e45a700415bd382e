"""Backups that are portable between SQLite and PostgreSQL."""

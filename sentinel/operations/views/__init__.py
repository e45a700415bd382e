"""The console, share links, and the health check."""

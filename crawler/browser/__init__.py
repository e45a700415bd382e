"""Chromium automation: page rendering, thumbnails and privacy measurements."""

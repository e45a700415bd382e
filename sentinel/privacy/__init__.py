"""Tracker detection in crawls, the privacy census, the survey and thumbnails."""

"""Differences between two crawls, trends and redirect plans for migrations."""

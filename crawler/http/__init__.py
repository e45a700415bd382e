"""The HTTP layer: httpx transports, a client that sends single requests, and a fetcher with rate limits and retries."""

import sys

# httpx imports its optional command line, with click and rich, which takes longer than the rest of it.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

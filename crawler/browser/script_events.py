"""Collects the script events that frontend/privacy/page/ reports. A page can forge them, so all are validated."""

from contextlib import suppress
from typing import Literal

import msgspec

from crawler import limits
from crawler.browser.cookies import CookieLog
from crawler.browser.records import Fingerprint, StorageArea, StoredKey, Technique

_MAX_EVENTS = 20_000
_MAX_TEXT_LENGTH = 500


class _ScriptEvent(msgspec.Struct):
    topic: Literal["cookie", "storage", "fingerprint", "acquittal"]
    origin: str
    script: str
    name: str
    detail: str = ""
    subject: str = ""


class ScriptEventCollector:
    def __init__(self, cookies: CookieLog) -> None:
        self._cookies = cookies
        self._event_count = 0
        self._earlier_keys: set[tuple[str, str, str]] = set()  # Each page reports them again.
        self._storage: dict[tuple[str, str, str], StoredKey] = {}
        self._candidates: dict[tuple[str, str, str], Fingerprint] = {}
        self._excluded_keys: set[tuple[str, str, str]] = set()

    def receive_event(self, text: object) -> None:
        self._event_count += 1
        if isinstance(text, str) and self._event_count <= _MAX_EVENTS:
            with suppress(msgspec.MsgspecError, UnicodeError):
                self._record_event(msgspec.json.decode(text, type=_ScriptEvent))

    def pop_stored_keys(self) -> list[StoredKey]:
        """Return the keys that were written since the last call."""
        storage, self._storage = self._storage, {}
        self._earlier_keys.update(storage)
        return list(storage.values())

    def pop_fingerprints(self) -> list[Fingerprint]:
        """Return one fingerprint per script and technique, recorded since the last call."""
        candidates, self._candidates = self._candidates, {}
        return list(
            {key[:2]: fingerprint for key, fingerprint in candidates.items() if key not in self._excluded_keys}.values()
        )

    def _record_event(self, event: _ScriptEvent) -> None:
        script, origin, name = (
            event.script[: limits.URL_LENGTH],
            event.origin[:_MAX_TEXT_LENGTH],
            event.name[:_MAX_TEXT_LENGTH],
        )
        fingerprint_key = (script, name, event.subject[:_MAX_TEXT_LENGTH])
        if event.topic == "cookie":
            self._cookies.record_write(event.name[:5000], origin, "script", script)
        elif event.topic == "storage":
            area = msgspec.convert(event.detail, StorageArea)
            if event.subject == "write" or (area, origin, name) not in self._earlier_keys:
                self._storage.setdefault((area, origin, name), StoredKey(area, origin, name, script))
        elif event.topic == "fingerprint":
            self._candidates[fingerprint_key] = Fingerprint(
                msgspec.convert(name, Technique), script, event.detail[:_MAX_TEXT_LENGTH]
            )
        else:
            self._excluded_keys.add(fingerprint_key)

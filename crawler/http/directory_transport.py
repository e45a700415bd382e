"""The httpx transport for a built static site in a local directory."""

import asyncio
import mimetypes
from email.utils import formatdate
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

import httpx

from crawler import limits
from crawler.http.redirects_file import RedirectsFile
from crawler.http.requests import get_exact_url
from crawler.url_alias import UrlAlias
from crawler.urls import get_path_and_query

INDEX_FILES = ("index.html", "index.htm")
_CHUNK_BYTES = limits.MEGABYTE // 4
_MEDIA_TYPES_BY_ENCODING = {"gzip": "application/gzip", "bzip2": "application/x-bzip2", "xz": "application/x-xz"}


class DirectoryTransport(httpx.AsyncBaseTransport):
    """Serves `directory` at `alias.local_url` as a static host does: no listings and no hidden files."""

    def __init__(self, directory: Path, alias: UrlAlias) -> None:
        self._directory, self._alias, self._prefix = directory, alias, get_path_and_query(alias.local_url)
        rules_path = directory / "_redirects"
        self._redirects = RedirectsFile(rules_path.read_text("utf-8-sig", "replace") if rules_path.is_file() else "")

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if request.method not in ("GET", "HEAD"):
            return _build_error_response(HTTPStatus.NOT_IMPLEMENTED)
        url_path, separator, query = get_path_and_query(get_exact_url(request)).partition("?")
        file = self._find_file(url_path)
        if (match := self._redirects.find_rule(url_path)) and (match[0].is_forced or file is None):
            status, target = match[0].status, self._alias.convert_to_local(match[1])
            if status >= HTTPStatus.BAD_REQUEST:
                return httpx.Response(status)
            # A rewrite to another host is a proxy, whose target is checked like that of a redirect.
            if status >= HTTPStatus.MULTIPLE_CHOICES or not target.startswith("/"):
                location = target if "?" in target or "#" in target else target + separator + query
                return _build_redirect_response(HTTPStatus.FOUND if status == HTTPStatus.OK else status, location)
            file = self._find_file(target.partition("?")[0])
        elif file and file.name in INDEX_FILES and not url_path.endswith(("/", "/index", *INDEX_FILES)):
            # A leading "//" would name a host.
            return _build_redirect_response(HTTPStatus.MOVED_PERMANENTLY, f"/{url_path.lstrip('/')}/{separator}{query}")
        try:
            return _build_file_response(file) if file else _build_error_response(HTTPStatus.NOT_FOUND)
        except OSError:
            return _build_error_response(HTTPStatus.NOT_FOUND)

    def _find_file(self, url_path: str) -> Path | None:
        """Return the file for `url_path`: the named one, `about.html` for `/about`, or a directory's index."""
        try:
            path = self._resolve_path(url_path)
            is_directory_url = url_path.endswith("/") or path == self._directory
            files = [] if is_directory_url else [path, path.with_name(f"{path.name}.html")]
            return next((file for file in (*files, *(path / name for name in INDEX_FILES)) if file.is_file()), None)
        except (OSError, ValueError):  # The path is hidden or unreadable, or its name is invalid.
            return None

    def _resolve_path(self, url_path: str) -> Path:
        """Return the file path for `url_path`. Raise FileNotFoundError if it is hidden or outside the prefix."""
        is_hidden = any(part.startswith(".") and part != ".well-known" for part in unquote(url_path).split("/"))
        if is_hidden or not (url_path + "/").startswith(self._prefix):  # ".." counts as hidden.
            raise FileNotFoundError(url_path)
        return self._directory.joinpath(*unquote(url_path[len(self._prefix) :]).split("/"))


class _FileStream(httpx.AsyncByteStream):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def __aiter__(self) -> "_FileStream":
        return self

    async def __anext__(self) -> bytes:
        await asyncio.sleep(0)  # A chunk is read faster than a thread is scheduled, but other tasks must still run.
        if not (chunk := self._file.read(_CHUNK_BYTES)):
            raise StopAsyncIteration
        return chunk

    async def aclose(self) -> None:
        self._file.close()


def _build_file_response(path: Path) -> httpx.Response:
    file_status = path.stat()
    headers = {
        "Content-Type": _guess_media_type(path),
        "Content-Length": str(file_status.st_size),
        "Last-Modified": formatdate(file_status.st_mtime, usegmt=True),
    }
    return httpx.Response(HTTPStatus.OK.value, headers=headers, stream=_FileStream(path.open("rb")))


def _build_redirect_response(status: int, location: str) -> httpx.Response:
    return httpx.Response(int(status), headers=[(b"Location", location.encode())])


def _guess_media_type(path: Path) -> str:
    media_type, encoding = mimetypes.guess_type(path)
    return (_MEDIA_TYPES_BY_ENCODING.get(encoding) if encoding else media_type) or "application/octet-stream"


def _build_error_response(status: HTTPStatus) -> httpx.Response:
    return httpx.Response(status.value, html=f"<!doctype html><title>{status.phrase}</title><h1>{status.phrase}</h1>")

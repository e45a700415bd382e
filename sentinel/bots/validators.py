"""Rules for uploads and robots.txt tests, shared by the forms and the serializers. Each raises ValidationError."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile

from crawler import limits
from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.robots_tester import parse_test_path
from sentinel.bots.scoring.robots_policies import decode_robots
from sentinel.bots.services import parse_site_name
from sentinel.crawls.models import Crawl

MAX_TEST_URLS = 200


def parse_robots_text(text: str) -> str:
    return _call_parser(decode_robots, text.encode(errors="replace"), "This text")


def read_robots_file(file: UploadedFile | None) -> str | None:
    return None if file is None else _call_parser(decode_robots, file.read(limits.ROBOTS_BYTES + 1), file.name)


def parse_site(raw_site: str) -> str:
    return _call_parser(parse_site_name, raw_site) if raw_site else ""


def select_robots_text(file_text: str | None, pasted_text: str, crawl: Crawl | None) -> str | None:
    """Return the robots.txt that was provided, or None if it is to be fetched from the site of `crawl`."""
    if not pasted_text.strip():
        if file_text is None and crawl is None:
            message = "Provide the site's robots.txt, or choose a crawl. If it has none, paste a #."
            raise ValidationError({"robots_text": message})
        return file_text
    if file_text is not None:
        raise ValidationError({"robots_text": "Provide robots.txt as a file or as text, not both."})
    return pasted_text


def parse_test_urls(text: str) -> list[str]:
    """Return the path of the URL on each line of `text`."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) > MAX_TEST_URLS or any(len(line) > limits.URL_LENGTH for line in lines):
        raise ValidationError(f"Enter at most {MAX_TEST_URLS} URLs of at most {limits.URL_LENGTH:,} characters each.")
    try:
        return [parse_test_path(line) for line in lines]
    except ValueError:
        raise ValidationError("Each must be a path, such as /shop/, or an http or https URL.") from None


def _call_parser(parse: Callable[..., str], *args: Any) -> str:
    try:
        return parse(*args)
    except InvalidLogInputError as error:
        raise ValidationError(str(error)) from None

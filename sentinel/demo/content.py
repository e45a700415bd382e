"""The demo site's text."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def load_content() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("garden.toml").read_text("utf-8"))

"""Renames pages of a real manual, as a reorganisation would, and leaves the links to them behind."""

import random
import re
import shutil
import string
from pathlib import Path


def copy_manual(manual: Path, directory: Path) -> None:
    shutil.copytree(manual, directory, ignore_dangling_symlinks=True)


def rename_pages(directory: Path, pages: list[str], rng: random.Random) -> dict[str, str]:
    """Rename `pages` and return the new names.

    Half get unrelated names, and some of those also another title and text.
    """
    renamed = {}
    for position, page in enumerate(pages):
        old, noise = directory / page, "".join(rng.choices(string.ascii_lowercase, k=9))
        names = (old.stem.upper() + "_", old.stem + "-guide", "the-" + old.stem, noise, noise, noise)
        new, html = old.with_stem(names[position % len(names)]), old.read_bytes()
        if position % 6 >= 4:
            html = html.replace(b"</body>", b"<p>This page has been revised and moved here.</p></body>")
        if position % 6 == 5:
            html = re.sub(rb"(?s)<title>.*?</title>", b"<title>%s</title>" % noise.encode(), html, count=1)
            html = html.replace(b" is ", b" was ")
        new.write_bytes(html)
        old.unlink()
        renamed[page] = new.relative_to(directory).as_posix()
    links = "".join(f'<a href="/{name}">new</a>' for name in sorted(renamed.values()))
    with (directory / "index.html").open("a") as index:
        index.write(links)
    return renamed

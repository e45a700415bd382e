"""The demo site's images and files, generated at run time so that the package contains no binary files."""

import io
import math
import random
import wave

IMAGE_COLORS = {  # sky, hills and blossom
    "home": ("#dff1e4", "#4c9a6a", "#f2b84b"),
    "visit": ("#dcecf7", "#5b9e8f", "#f08a6b"),
    "plants": ("#e8f3d9", "#5f9c48", "#e879b9"),
    "flowers": ("#f3e6f7", "#6aa56a", "#9a6fe0"),
    "guides": ("#f7efdc", "#8a9a4c", "#e06f5a"),
    "news": ("#e2e8f9", "#4c8a9a", "#ffffff"),
    "shop": ("#fbe9e2", "#6f9a6a", "#f2c53d"),
}
PIXEL = bytes.fromhex("47494638396101000100800000000000ffffff21f90401000000002c00000000010001000002024401003b")


def render_image(name: str) -> str:
    sky, hills, blossom = IMAGE_COLORS[name]
    rng = random.Random(name)
    stems = [(x + rng.randint(-12, 12), rng.randint(105, 165), rng.randint(6, 12)) for x in range(25, 900, 34)]
    flowers = "".join(
        f'<path d="M{x} 200V{y}" stroke="#2f6b46" stroke-width="3"/>'
        f'<circle cx="{x}" cy="{y}" r="{r}" fill="{blossom}"/>'
        for x, y, r in stems
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 200"><path d="M0 0H900V200H0z" fill="{sky}"/>'
        f'<path d="M0 130Q220 30 460 120T900 90V200H0z" fill="{hills}" opacity=".5"/>'
        f'<path d="M0 170Q300 110 560 160T900 140V200H0z" fill="{hills}"/>{flowers}</svg>'
    )


def build_wav() -> bytes:
    rate, buffer = 8000, io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 1, rate, 0, "NONE", ""))
        chirp = bytes(128 + round(40 * math.sin(step + step**2 / 2400)) for step in range(rate // 8))
        file.writeframes((chirp + b"\x80" * len(chirp)) * 4)
    return buffer.getvalue()


def build_pdf(text: str) -> bytes:
    """Return a PDF that contains one line of `text`."""
    drawing = f"BT /F 16 Tf 40 150 Td ({text}) Tj ET"
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = (
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 500 300]/Resources{font}/Contents 4 0 R>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
    )
    body, xref_entries = "%PDF-1.4\n", ""
    for object_number, content in enumerate(objects, 1):
        xref_entries += f"{len(body):010} 00000 n \n"
        body += f"{object_number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    index = f"xref\n0 {size}\n0000000000 65535 f \n{xref_entries}trailer\n<</Size {size}/Root 1 0 R>>\n"
    return f"{body}{index}startxref\n{len(body)}\n%%EOF\n".encode()

import gzip
import io
import random
import zlib

import brotli
import pytest
import zstandard

from crawler.charsets import decode_html
from crawler.http.decoders import DECODER_ERRORS, DECODERS

CONTENT = random.Random(1).randbytes(500) * 2000
STRAY = b"\n<!-- cached -->"


def compress_with_name(content):
    with gzip.GzipFile("page.html", "wb", fileobj=(output := io.BytesIO())) as file:
        file.write(content)
    return output.getvalue()


BODIES = {
    "gzip checksum": gzip.compress(CONTENT)[:-8] + bytes(8),
    "gzip without trailer": gzip.compress(CONTENT)[:-8],
    "gzip members": gzip.compress(CONTENT[:9]) + compress_with_name(CONTENT[9:]) + STRAY,
    "deflate checksum": zlib.compress(CONTENT)[:-4] + bytes(4),
    "deflate raw": zlib.compress(CONTENT, wbits=-15) + STRAY,
    "br plain": brotli.compress(CONTENT, quality=4),
    "br stray": brotli.compress(CONTENT, quality=4) + STRAY,
    "zstd frames": zstandard.compress(CONTENT[:9]) + zstandard.compress(CONTENT[9:]) + STRAY,
}


@pytest.mark.parametrize("input_size", [1, 100, 1_000_000])
@pytest.mark.parametrize("name", BODIES)
def test_decoder_tolerated_fault_returns_content(name, input_size):
    decoder, body = DECODERS[name.split()[0]](), BODIES[name]
    parts = (body[offset : offset + input_size] for offset in range(0, len(body), input_size))
    assert zlib.crc32(b"".join(chunk for part in parts for chunk in decoder.decode(part))) == zlib.crc32(CONTENT)


@pytest.mark.parametrize("coding", DECODERS)
def test_decoder_invalid_body_raises(coding):
    with pytest.raises(DECODER_ERRORS):
        list(DECODERS[coding]().decode(b"\xff" * 64))


@pytest.mark.parametrize("html", ["<p>x<meta", "<META", "<meta<meta"])
def test_decode_html_unterminated_meta_returns_text(html):
    assert decode_html(None, html.encode())[1] == html

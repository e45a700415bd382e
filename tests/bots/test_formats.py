import bz2
import gzip
import io
import json
import lzma
import random
import zipfile

import pytest

from sentinel.bots.exceptions import InvalidLogInputError
from sentinel.bots.logs import decompression
from sentinel.bots.logs.reader import LogReader
from sentinel.bots.logs.records import LogRecord, normalize_site_name
from sentinel.bots.logs.redaction import redact_line
from tests.bots.logs import GOOGLEBOT, NOON, VISITOR, format_log_line, open_log, read_log

REFERRER = "https://www.google.com/"
TAIL = f'"GET /a%20b?c=1 HTTP/1.1" 404 512 "{REFERRER}" "{GOOGLEBOT}"'
TIMESTAMP = "[10/Oct/2024:12:00:00 +0000]"
CADDY = {
    "level": "info",
    "ts": NOON + 0.0,
    "logger": "http.log.access.log0",
    "request": {
        "remote_ip": "10.0.0.1",
        "client_ip": VISITOR,
        "host": "example.com",
        "uri": "/a%20b?c=1",
        "headers": {"User-Agent": [GOOGLEBOT], "Referer": [REFERRER]},
    },
    "size": 512,
    "status": 404,
}
NGINX = {
    "time_iso8601": "2024-10-10T14:00:00+02:00",
    "remote_addr": VISITOR,
    "request": "GET /a%20b?c=1 HTTP/2.0",
    "status": "404",
    "body_bytes_sent": "512",
    "http_referer": REFERRER,
    "http_user_agent": GOOGLEBOT,
    "request_time": "0.004",
}
RENAMED = {"@timestamp": "10/Oct/2024:05:00:00 -0700", "IP": VISITOR, "uri": "/a%20b", "args": "c=1", "status": 404}
RENAMED |= {"bytes": 512, "Referrer": REFERRER, "user-agent": GOOGLEBOT, "vhost": "example.com"}
IIS = (
    "#Software: Microsoft Internet Information Services 10.0\n#Date: 2024-10-10 00:00:00\n"
    "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent) cs(Referer) sc-status sc-bytes\n"
    f"2024-10-10 12:00:00 10.0.0.1 GET /a%20b c=1 {VISITOR} {GOOGLEBOT.replace(' ', '+')} {REFERRER} 404 512\n"
)
CLOUDFRONT = (
    "#Version: 1.0\n#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status "
    "cs(Referer) cs(User-Agent) cs-uri-query x-host-header\n"
    f"2024-10-10\t12:00:00\tFRA56\t512\t{VISITOR}\tGET\td111.cloudfront.net\t/a%2520b\t404\t{REFERRER}\t"
    f"{GOOGLEBOT.replace(' ', '%20')}\tc=1\texample.com\n"
)
QUOTED_W3C = (
    "#Date: 2024-10-10 00:00:00\n#Fields: time c-ip cs-uri sc-status bytes cs(Referer) cs(User-Agent)\n"
    f'12:00:00 {VISITOR} /a%20b?c=1 404 512 "{REFERRER}" "{GOOGLEBOT}"\n'
)
COMBINED = f"{VISITOR} - - {TIMESTAMP} {TAIL}"
CADDY_CONSOLE = "2024/10/10 12:00:00.000\t\x1b[34mINFO\x1b[0m\thttp.log.access\thandled request\t" + json.dumps(
    {key: CADDY[key] for key in ("request", "size", "status")}
)
TRAEFIK = {"ClientAddr": f"{VISITOR}:4711", "ClientHost": VISITOR, "RequestHost": "example.com", "level": "info"}
TRAEFIK |= {"RequestPath": "/a%20b?c=1", "DownstreamStatus": 404, "DownstreamContentSize": 512, "msg": ""}
TRAEFIK |= {"StartUTC": "2024-10-10T12:00:00Z", "request_User-Agent": GOOGLEBOT, "request_Referer": REFERRER}
CLOUDFLARE = {"ClientIP": VISITOR, "ClientRequestHost": "example.com", "ClientRequestURI": "/a%20b?c=1"}
CLOUDFLARE |= {"EdgeStartTimestamp": NOON * 10**9, "EdgeResponseStatus": 404, "EdgeResponseBytes": 512}
CLOUDFLARE |= {"ClientRequestReferer": REFERRER, "ClientRequestUserAgent": GOOGLEBOT}
CLOUDFRONT_JSON = {"date": "2024-10-10", "time": "12:00:00", "c-ip": VISITOR, "x-host-header": "example.com"}
CLOUDFRONT_JSON |= {"cs-uri-stem": "/a%20b", "cs-uri-query": "c=1", "sc-status": "404", "sc-bytes": "512"}
CLOUDFRONT_JSON |= {"cs(Referer)": REFERRER, "cs(User-Agent)": GOOGLEBOT.replace(" ", "%20")}
PROXY_MANAGER = (
    f'{TIMESTAMP} - 502, 404 404 - GET https example.com "/a%20b?c=1" [Client {VISITOR}] [Length 512] [Gzip -] '
    f'[Sent-to 10.0.0.2] "{GOOGLEBOT}" "{REFERRER}"'
)
SAME_REQUEST = {
    "combined": (f"{VISITOR} - - {TIMESTAMP} {TAIL}\n", ""),
    "virtual host": (f"www.example.com:443 {VISITOR} - - {TIMESTAMP} {TAIL}\n", "example.com"),
    "user name with a space": (f"{VISITOR} - front desk {TIMESTAMP} {TAIL}\n", ""),
    "empty user name": (f'example.com {VISITOR} - "" {TIMESTAMP} {TAIL}\n', "example.com"),
    "more fields": (f'{VISITOR} - - {TIMESTAMP} {TAIL} "198.51.100.1" rt=0.1\n', ""),
    "syslog": (f"Oct 10 12:00:00 web nginx: {VISITOR} - - {TIMESTAMP} {TAIL}\n", ""),
    "west": (f"{VISITOR} - - [10/Oct/2024:04:30:00 -0730] {TAIL}\n", ""),
    "east, next day": (f"{VISITOR} - - [11/Oct/2024:01:00:00 +1300] {TAIL}\n", ""),
    "iso time": (f"{VISITOR} - - [2024-10-10T13:00:00+01:00] {TAIL}\n", ""),
    "absolute form": (f"{VISITOR} - - {TIMESTAMP} {TAIL.replace('GET /', 'GET http://example.com/')}\n", ""),
    "caddy": (json.dumps(CADDY) + "\n", "example.com"),
    "caddy in milliseconds": (json.dumps(CADDY | {"ts": NOON * 1000.0}) + "\n", "example.com"),
    "caddy in nanoseconds": (json.dumps(CADDY | {"ts": NOON * 10**9}) + "\n", "example.com"),
    "caddy by the wall clock": (json.dumps(CADDY | {"ts": "2024/10/10 12:00:00.000"}) + "\n", "example.com"),
    "caddy in rfc 3339": (json.dumps(CADDY | {"ts": "2024-10-10T12:00:00.000000001Z"}) + "\n", "example.com"),
    "nginx json": (json.dumps(NGINX) + "\n", ""),
    "nginx json with msec": (json.dumps(NGINX | {"msec": f"{NOON}.000"}) + "\n", ""),
    "nginx json with spare commas": (json.dumps(NGINX)[:-1] + ",},\n", ""),
    "json with other keys": (json.dumps(RENAMED) + "\n", "example.com"),
    "iis": (IIS, ""),
    "cloudfront": (CLOUDFRONT, "example.com"),
    "w3c with quotes": (QUOTED_W3C, ""),
    "field before the referrer": (COMBINED.replace(" 512 ", ' 512 "0.004" ') + "\n", ""),
    "field before the agent": (COMBINED.replace('" "', '" "robots.example.com" "') + "\n", ""),
    "agent before the referrer": (COMBINED.replace(f'"{REFERRER}" ', "") + f' "{REFERRER}"\n', ""),
    "forwarded for": (COMBINED.replace(VISITOR, f"example.com {VISITOR}, 10.0.0.1") + "\n", "example.com"),
    "litespeed": (f'"{COMBINED}"\n', ""),
    "traefik": (f'{COMBINED} 7 "web@docker" "http://172.17.0.2:80" 3ms\n', ""),
    "traefik json": (json.dumps(TRAEFIK) + "\n", "example.com"),
    "cloudflare": (json.dumps(CLOUDFLARE) + "\n", "example.com"),
    "cloudfront json": (json.dumps(CLOUDFRONT_JSON) + "\n", "example.com"),
    "caddy console": (CADDY_CONSOLE + "\n", "example.com"),
    "nginx proxy manager": (PROXY_MANAGER + "\n", "example.com"),
    "docker json-file": (json.dumps({"log": COMBINED + "\n", "stream": "stdout"}) + "\n", ""),
    "json in docker json-file": (json.dumps({"log": json.dumps(CADDY)}) + "\n", "example.com"),
    "compose": (f"\x1b[33mweb-1  | \x1b[0m2024-10-10T12:00:01.1Z {json.dumps(NGINX)}\n", ""),
    "cri": (f"2024-10-10T12:00:01.1Z stdout F {PROXY_MANAGER}\n", "example.com"),
    "rfc 5424": (f"<190>1 2024-10-10T12:00:01Z web.example.org nginx - - - {COMBINED}\n", ""),
    "json in syslog": (f"Oct  1 12:00:00 web caddy[7]: {json.dumps(CADDY)}\n", "example.com"),
}


@pytest.mark.parametrize("format", SAME_REQUEST)
def test_reader_all_formats_yield_same_record(format):
    text, site = SAME_REQUEST[format]
    [request], reader = read_log(text)
    request.host = normalize_site_name(request.host)
    assert request == LogRecord(VISITOR, site, NOON * 1000, "/a%20b?c=1", 404, 512, REFERRER, GOOGLEBOT)
    assert reader.line_count == 1
    assert reader.unreadable == 0
    assert reader.notes == []


SAVED_AS = {
    "gzip": gzip.compress,
    "joined gzips": lambda data: gzip.compress(data[:50]) + gzip.compress(data[50:]),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "byte order mark": lambda data: b"\xef\xbb\xbf" + data,
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "blank lines and margins": lambda data: b"\n\n " + data.replace(b"\n", b" \n\n"),
    "no last line end": bytes.rstrip,
    "truncated while open": lambda data: b"\0" * 5000 + data,
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_reader_file_encoding_and_compression_yield_same_records(way):
    mixed = "".join(text for text, _ in SAME_REQUEST.values()) + format_log_line()
    requests, reader = read_log(SAVED_AS[way](mixed.encode()))
    assert requests == read_log(mixed)[0]
    assert len(requests) == len(SAME_REQUEST) + 1
    assert reader.unreadable == 0


def test_reader_block_boundary_loses_no_line(monkeypatch):
    monkeypatch.setattr(decompression, "BLOCK_SIZE", 500)
    requests, reader = read_log([*(format_log_line(at=second) for second in range(200)), "junk\n"])
    assert [request.timestamp // 1000 - NOON for request in requests] == list(range(200))
    assert reader.samples[0]["line"] == 201


@pytest.mark.parametrize("escaped", [r"\"", r"\x22"])
def test_reader_escaped_quote_does_not_end_field(escaped):
    [request], _ = read_log(
        format_log_line(f"Odd {escaped}Bot{escaped}/1", f"/say{escaped}hi", referrer=f"http://a.example/{escaped}")
    )
    assert request.target == "/say%22hi"
    assert request.status == 200
    assert request.agent == r"Odd \x22Bot\x22/1"


def test_reader_escaped_backslash_keeps_closing_quote():
    [request], _ = read_log(format_log_line(referrer="http://a.example/\\\\"))
    assert request.agent == GOOGLEBOT


def test_reader_json_decodes_nginx_escapes():
    [request], _ = read_log(json.dumps(NGINX).replace("a%20b", r"caf\xC3\xA9"))
    assert request.target == "/caf%C3%A9?c=1"


@pytest.mark.parametrize("host", ["", "example.com:80"])
def test_reader_ipv6_client_is_parsed(host):
    [request], _ = read_log(format_log_line(address="2001:db8::7", host=host))
    assert request.address == "2001:db8::7"
    assert request.host == host


def test_reader_non_http_request_is_counted():
    requests, reader = read_log(f'{VISITOR} - - {TIMESTAMP} "\\x16\\x03\\x01" 400 - "-" "-"\n')
    assert [request.target for request in requests] == [""]
    assert reader.unreadable == 0


def test_reader_load_balancer_line_yields_record():
    [request], _ = read_log(
        f"h2 2024-10-10T12:00:00.000Z app/web/1 {VISITOR}:4711 - -1 -1 -1 503 - 90 512 "
        f'"GET https://example.com:443/a?b HTTP/2.0" "{GOOGLEBOT}" - - - "Root=1-1"'
    )
    assert request == LogRecord(VISITOR, "example.com:443", NOON * 1000, "/a?b", 503, 512, "", GOOGLEBOT)


@pytest.mark.parametrize("fields", ['"{}"', '"{}" "-"', '"HIT" "-" "{}"'])
def test_reader_unusual_agent_is_read_from_the_position_of_others(fields):
    agents = [GOOGLEBOT, "-", "scanner"]
    requests, _ = read_log(
        [f'{VISITOR} - - {TIMESTAMP} "GET / HTTP/1.1" 200 1 {fields.format(agent)}\n' for agent in agents]
    )
    assert [request.agent for request in requests] == agents


def test_reader_no_recognizable_agent_adds_note():
    assert "recognizable user agent" in read_log(format_log_line("-"))[1].notes[0]


def test_reader_caddy_messages_are_no_requests():
    records = [CADDY | {"logger": "http.log.error.log0"}, CADDY, {"level": "info", "msg": "serving", "logger": "tls"}]
    requests, reader = read_log([json.dumps(record) + "\n" for record in records])
    assert len(requests) == reader.line_count == 1


@pytest.mark.parametrize("line_counts", [(50, 78), (78, 50), (50, 300, 250), (1, 2, 3)])
@pytest.mark.parametrize("ending", ["", "\n\n", VISITOR])
def test_reader_copies_of_one_log_count_once(line_counts, ending):
    reader, timestamps = LogReader(), []
    for line_count in line_counts:
        lines = [format_log_line(at=second) for second in range(line_count)] + [ending] * (line_count == 50)
        timestamps += [request.timestamp for block in reader.read_requests("a", open_log(lines)) for request in block]
    assert len(timestamps) == len(set(timestamps)) == max(line_counts)


def test_reader_w3c_fields_change_is_applied():
    assert len(read_log(IIS + CLOUDFRONT + IIS)[0]) == 3


@pytest.mark.parametrize(
    "text",
    [
        f'{VISITOR} - - {TIMESTAMP} "GET / HTTP/1.0" 200 2326\n',
        f'example.com:80 {VISITOR} - - {TIMESTAMP} "GET / HTTP/1.0" 200 -\n',
        json.dumps({key: value for key, value in NGINX.items() if key != "http_user_agent"}),
        "#Fields: date time cs-uri-stem sc-status\n2024-10-10 12:00:00 / 200\n",
    ],
)
def test_reader_missing_user_agent_field_raises_error(text):
    with pytest.raises(InvalidLogInputError, match=r"access\.log has no user agent field"):
        read_log(text)[1].require_requests()


@pytest.mark.parametrize(("text", "message"), [("", "no requests"), ("a,b\n1,2\n", "not an access log.*Line 1")])
def test_reader_unknown_format_raises_error(text, message):
    with pytest.raises(InvalidLogInputError, match=message):
        read_log(text)[1].require_requests()


def test_reader_corrupt_file_archive_or_bomb_is_rejected(monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("access.log", format_log_line())
    with pytest.raises(InvalidLogInputError, match="is an archive"):
        read_log(archive.getvalue())
    with pytest.raises(InvalidLogInputError, match="corrupt or truncated"):
        read_log(gzip.compress(format_log_line().encode())[:-20])
    monkeypatch.setattr(decompression, "_RATIO_CHECK_MIN_SIZE", 1000)
    with pytest.raises(InvalidLogInputError, match="500 times its size"):
        read_log(gzip.compress(b" " * 20_000_000))


UNREADABLE = [
    format_log_line()[:-30],
    format_log_line().replace("Oct", "Okt"),
    format_log_line().replace("10/Oct", "31/Feb"),
    format_log_line().replace("2024", "9999"),
    format_log_line(size="9" * 30),
    format_log_line(status="-1"),
    '] "" "',
    '{"request": {}}',
    '{"a":' * 5000,
    json.dumps(CADDY | {"ts": float("nan")}),
    json.dumps(CADDY | {"size": 1e300}),
    json.dumps(CADDY | {"status": [200]}),
    json.dumps(NGINX | {"time_iso8601": "0001-01-01T00:00:00+23:00"}),
    json.dumps(NGINX | {"args": 7, "request": "/a"}),
]


def test_reader_unreadable_lines_are_counted_and_sampled():
    requests, reader = read_log([format_log_line(), *(text.strip() + "\n" for text in UNREADABLE), format_log_line()])
    assert len(requests) == 2
    assert reader.unreadable == len(UNREADABLE)
    assert [sample["line"] for sample in reader.samples] == [2, 3, 4, 5, 6]
    assert reader.samples[1]["text"].startswith('[address] - - [10/Okt/2024:12:00:00 +0000] "GET / HTTP/1.1" 200')


@pytest.mark.parametrize(
    ("address", "sensitive_text"),
    [
        (VISITOR, "113"),
        ("2001:db8:85a3:0:0:8a2e:370:7334", "85a3"),
        ("2001:db8:85a3::7", "85a3"),
        ("::ffff:203.0.113.77", "113"),
        ("2001%3Adb8%3A85a3%3A%3A7", "85a3"),
        ("host-203-0-113-77.isp.example", "113"),
    ],
)
@pytest.mark.parametrize(
    "setting", ["{} - - [", '{{"ip":"{}"', "client: {}, x", "for=[{}]:80", "/who/{}", "x" * 230 + " {}"]
)
def test_redact_line_removes_addresses(address, sensitive_text, setting):
    assert sensitive_text not in redact_line(setting.format(address))


def test_reader_mutated_line_is_parsed_or_counted():
    chance = random.Random(1)
    texts = [text for text, _ in SAME_REQUEST.values()]
    for _ in range(3000):
        data = bytearray(chance.choice(texts).encode())
        for _ in range(chance.randint(1, 4)):
            index = chance.randrange(len(data))
            data[index : index + chance.randint(0, 6)] = chance.choices(b'"\\[]{}:, \t-09e\xff', k=chance.randint(0, 3))
        requests, reader = read_log(bytes(data))
        assert reader.line_count >= len(requests) + reader.unreadable
        assert all(request.timestamp > 0 for request in requests)
        assert all(request.target[:1] in ("", "/") for request in requests)

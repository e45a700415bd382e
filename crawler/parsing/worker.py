"""A parser process: reads requests from standard input, and writes a document or an error message for each."""

import gc
import pickle
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from itertools import takewhile
from select import select

import msgspec
from w3lib.encoding import http_content_type_encoding

from crawler import limits
from crawler.domains import get_public_suffix
from crawler.exceptions import LimitExceededError
from crawler.parsing.css import decode_stylesheet
from crawler.parsing.elements import ElementExtractor
from crawler.parsing.files import add_manifest_links, add_pdf_links, reduce_pdf
from crawler.parsing.links import LinkCollector
from crawler.parsing.page import parse_page
from crawler.parsing.protocol import LENGTH_PREFIX, PageTask, ParseOptions, ParseRequest, TaskResult, encode_frame
from crawler.parsing.resolver import clear_url_cache
from crawler.records import Document
from crawler.resource_types import MANIFEST_TYPE, PDF_TYPE
from crawler.stored_response import StoredResponse, pack_body

_FILE_PARSERS = {PDF_TYPE: add_pdf_links, MANIFEST_TYPE: add_manifest_links}


def parse_document(request: ParseRequest, parse_options: ParseOptions) -> Document:
    """Parse the page or file in `request`. Raise LimitExceededError if it exceeds a limit."""
    add_file_links = _FILE_PARSERS.get(request.content_type)
    if not add_file_links and not request.content_type.lower().startswith("text/css"):
        return parse_page(request, parse_options)
    document, links = Document(), LinkCollector(request.url, request.url, "utf-8", parse_options.url_alias)
    if request.content_type == PDF_TYPE:
        request.body = reduce_pdf(request.body)
    if add_file_links:
        add_file_links(request.body, links)
    else:
        css = decode_stylesheet(request.body, http_content_type_encoding(request.content_type))
        ElementExtractor(document, links, parse_options.robot_name).add_css_links(css, "css")
    links.populate_document(document, set())
    return document


def _make_parse_handler(parse_options: ParseOptions) -> Callable[[bytes], Document]:
    decode_request = msgspec.msgpack.Decoder(ParseRequest).decode

    def handle_message(message: bytes) -> Document:
        document = parse_document(request := decode_request(message), parse_options)
        if request.should_pack:
            document.source = pack_body(request.body, parse_options.store_key)
        return document

    return handle_message


def _make_task_handler(task: PageTask) -> Callable[[bytes], TaskResult | str]:
    function, argument = pickle.loads(task.pickled_call)
    decode_response = msgspec.msgpack.Decoder(StoredResponse).decode

    def handle_message(message: bytes) -> TaskResult | str:
        try:
            return TaskResult(pickle.dumps(function(decode_response(message), argument)))
        except LimitExceededError:
            raise
        except Exception as error:  # One page must not end the task.
            traceback.print_exc()
            return f"The page could not be analyzed ({type(error).__name__})."

    return handle_message


def _iter_messages() -> Iterator[bytes]:
    while len(prefix := sys.stdin.buffer.read(LENGTH_PREFIX.size)) == LENGTH_PREFIX.size:
        (length,) = LENGTH_PREFIX.unpack(prefix)
        if len(message := sys.stdin.buffer.read(length)) == length:
            yield message


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Exit silently if the crawl has terminated.
    if not select([sys.stdin], [], [], 0)[0]:
        get_public_suffix("example.com")  # A prestarted worker has time to load the suffix list.
    gc.freeze()
    gc.set_threshold(100_000)
    messages = _iter_messages()
    for first_message in messages:
        _run_session(msgspec.msgpack.Decoder(ParseOptions | PageTask).decode(first_message), takewhile(bool, messages))
        signal.setitimer(signal.ITIMER_PROF, 0)
        clear_url_cache()
        gc.collect()


def _run_session(setup: ParseOptions | PageTask, messages: Iterator[bytes]) -> None:
    handle_message = _make_task_handler(setup) if isinstance(setup, PageTask) else _make_parse_handler(setup)
    for message in messages:
        # SIGPROF terminates the process, which is the only way to interrupt the C parser.
        signal.setitimer(signal.ITIMER_PROF, limits.PARSE_SECONDS)
        result: Document | TaskResult | str
        try:
            result = handle_message(message)
        except LimitExceededError as error:
            result = str(error)
        sys.stdout.buffer.write(encode_frame(result))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()

"""HTTP clients, and the raw API calls of the forges."""

import re

from gaia.tools.gate.call import Call
from gaia.tools.gate.catalog import among
from gaia.tools.gate.shell.values import UNKNOWN

_READING_METHODS = ("GET", "HEAD", "OPTIONS")
_FIELDS = ("-f", "-F", "--field", "--raw-field")


def _curl(call: Call) -> str:
    options = call.options
    bodies = options.values(*among("curl-bodies").exact)
    for value in (*bodies, *options.values("-H", "--header", "--url-query", "-w", "--write-out")):
        if found := re.match(r"(?:[^=@]*=?@|[^=]*=<)([^;]+)", value):
            call.reads(found[1])
    urls = [*options.operands, *options.values("--url")]
    for url in urls:
        if url.lower().startswith("file:"):
            call.reads(re.sub(r"^/+", "/", url[5:]))
    methods = [method.upper() for method in options.values("-X", "--request")]
    if "DELETE" in methods and any(re.search(r"api\.github\.com/repos/[^/]+/[^/]+/?$", url) for url in urls):
        return "delete-repository"
    sends = options.has("-T", "--upload-file", "-F", "--form", "--json") or (
        bodies and not options.has("-G", "--get")
    )
    if sends or _overrides_method(call) or not all(method in _READING_METHODS for method in methods):
        return "http-write"
    if options.has("-O", "--remote-name", "--remote-name-all"):
        return "download"
    plain = all(re.match(r"(?i)(https?|file)://|(?![a-z0-9]+://)", url) for url in urls)
    writes_out = any("%output" in value for value in options.values("-w", "--write-out"))
    return (
        "http-read" if plain and not writes_out and all(f.known for f in options.flags) else "unsafe-option"
    )


def _overrides_method(call: Call) -> bool:
    return any(
        "method" in header.partition(":")[0].lower() for header in call.options.values("-H", "--header")
    )


def _forge(call: Call) -> str | None:
    options = call.options
    if options.operands[:1] != ("api",) or len(options.operands) < 2:
        return None
    endpoint, fields = options.operands[1], options.values(*_FIELDS)
    for path in [field.partition("=@")[2] for field in fields if "=@" in field] + options.values("--input"):
        call.reads(path)
    methods = [method.upper() for method in options.values("-X", "--method")]
    if "DELETE" in methods and re.fullmatch(
        r"(https://[^/]+)?/?(repos/[^/]+/[^/]+|projects/[^/]+)/?", endpoint
    ):
        return "delete-repository"
    if options.has("--input") or _overrides_method(call):
        return "forge-write"
    if endpoint == "graphql":
        queries = [field for field in fields if field.startswith(("query=", UNKNOWN))]
        hidden = any(
            UNKNOWN in query or "=@" in query or re.search(r"\bmutation\b", query) for query in queries
        )
        return "forge-write" if hidden or not queries else "forge-read"
    reads = all(method in _READING_METHODS for method in methods) if methods else not fields
    return "forge-read" if reads else "forge-write"


HANDLERS = {"curl": _curl, "gh glab": _forge}

"""One spelling for every way of writing a git remote."""

import os
import re

_HELPER = re.compile(r"^[\w+.-]+::")
_SCHEME = re.compile(r"([\w+.-]+)://(.*)", re.DOTALL)
_SCP = re.compile(r"[^/]+:")
# A password may hold an unescaped / or @, so after a colon everything up to the last @ goes.
_CREDENTIALS = re.compile(r"^(?:[^/]*:.*|[^/]*)@", re.DOTALL)
_HOST = re.compile(r"(\[[^\]]*\]|[^:/]*):?(.*)", re.DOTALL)
_ALIASES = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
    "ssh.dev.azure.com": "dev.azure.com",
}
_IGNORE_CASE = frozenset(_ALIASES.values())


def normalise(url: str, checkout: str) -> str | None:
    """`host/path`, with no scheme, credentials, port or `.git`; or for a remote on this machine, its folder."""
    url = _HELPER.sub("", url.strip())
    scheme = _SCHEME.fullmatch(url)
    if not url or "\0" in url:
        return None
    if scheme[1].lower() == "file" if scheme else not _SCP.match(url):
        folder = os.path.join(checkout, os.path.expanduser(scheme[2] if scheme else url))
        return os.path.realpath(folder).removesuffix("/.git")
    address = re.split(r"[?#\s]", _CREDENTIALS.sub("", scheme[2] if scheme else url))[0]
    parts = _HOST.fullmatch(address)
    assert parts, "the pattern fits any text"
    host = _ALIASES.get(parts[1].lower(), parts[1].lower())
    path = parts[2].partition("/")[2] if scheme else parts[2]
    path = path.strip("/").removesuffix(".git")
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    return f"{host}/{path.lower() if host in _IGNORE_CASE else path}".rstrip("/") or None

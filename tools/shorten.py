"""Keep both ends of a long text: a command's start says what ran, and its end says how it went."""

from gaia.tools.secrets import mask

MAX_TEXT_CHARS = 1_000_000
_MARGIN = 8000  # longer than a private key, so that no secret is cut before it is recognised


def keep_ends(text: str, limit: int = MAX_TEXT_CHARS) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    if len(text) <= limit + 2 * _MARGIN:
        head = tail = mask(text)
        if len(head) <= limit:
            return head
    else:
        head, tail = mask(text[: half + _MARGIN]), mask(text[-half - _MARGIN :])
    return f"{head[:half]}\n[cut: {len(text) - 2 * half:,} characters]\n{tail[len(tail) - half :]}"


def first_line(text: str, limit: int = 80) -> str:
    line = " ".join(text[: 8 * limit].strip().partition("\n")[0].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"

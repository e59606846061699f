"""Mask credentials in text before it is stored."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import orjson
from pydantic_core import SchemaValidator, core_schema

from gaia.tools.jsontext import tidy


@dataclass(frozen=True)
class Secret:
    """`lead` is context that stays, and `value` is what goes. Both must suit Rust's regex and Python's."""

    kind: str
    value: str
    lead: str = ""
    guess: bool = False  # known only by its context, so a value that reads as code or a placeholder stays


_NAME = (
    r"(?i:password|passwd|passphrase|secret|token|credentials?|(?:api|access|private|secret|account)[_-]?key)"
)
_ENV_NAME = r"(?:_KEY|_TOKEN|_SECRET|_PASS|_PWD|PASSWORD|PASSWD)"
_QUOTE = r"(?:\\{0,3}[\"'])?"  # perhaps escaped, in JSON or in JSON inside JSON
_WORD = r"[^\s\"'`\\-][^\s\"'`]{4,}[^\s\"'`\\]"
_BEARER = r"[A-Za-z0-9._~+/=-]{12,}"
_KEY_MARK = r"[A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"

SECRETS = (
    Secret("private-key", rf"-----BEGIN {_KEY_MARK}(?:[^-]|--?[^-])+-{{5,6}}END {_KEY_MARK}"),
    Secret(
        "private-key", rf"-----BEGIN {_KEY_MARK}(?:[\s\\0-9→\"',]{{1,20}}[A-Za-z0-9+/=]{{16,}})+"
    ),  # with no end
    Secret("github-token", r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{30,}"),
    Secret("gitlab-token", r"gl(?:pat|dt|rt|ptt|cbt)-[A-Za-z0-9_.-]{20,}"),
    Secret("anthropic-key", r"sk-ant-[A-Za-z0-9_-]{20,}"),
    Secret("api-key", r"sk-(?:proj|svcacct|admin|or-v1)-[A-Za-z0-9_-]{20,}|sk-[A-Za-z0-9]{20,}"),
    Secret("aws-key", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}"),
    Secret("google-key", r"AIza[A-Za-z0-9_-]{30,}|ya29\.[A-Za-z0-9_.-]{20,}|GOCSPX-[A-Za-z0-9_-]{20,}"),
    Secret("slack-token", r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    Secret("webhook", r"[A-Za-z0-9/_-]{20,}", r"hooks\.slack\.com/[a-z]{8,9}/|discord\.com/api/webhooks/"),
    Secret("stripe-key", r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}"),
    Secret("npm-token", r"npm_[A-Za-z0-9]{30,}"),
    Secret("pypi-token", r"pypi-Ag[A-Za-z0-9_-]{30,}"),
    Secret("huggingface-token", r"hf_[A-Za-z0-9]{30,}"),
    Secret("sendgrid-key", r"SG\.[A-Za-z0-9_-]{16,32}\.[A-Za-z0-9_-]{16,}"),
    Secret("token", r"(?:do[opr]_v1_|shp(?:at|ss|ca)_|gsk_|xai-|lin_api_|sbp_|ntn_)[A-Za-z0-9]{30,}"),
    Secret("token", r"(?:dckr_pat_|hv[sb]\.|AGE-SECRET-KEY-1|ATATT3|tskey-|glsa_)[A-Za-z0-9_=-]{24,}"),
    Secret("jwt", r"eyJ[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]{8,}){0,2}"),
    Secret("password", r"[^\s/@\"']{1,200}@", r"://[^\s/:@\"']{0,60}:", guess=True),
    Secret(
        "token", _BEARER, rf"[Bb]earer |[Aa]uthorization{_QUOTE}: {_QUOTE}(?:Basic|[Tt]oken) ", guess=True
    ),
    Secret("password", _WORD, rf"curl [^\n]{{0,80}}(?:-u|--user) {_QUOTE}[^\s:\"']{{1,40}}:", guess=True),
    Secret("secret", _WORD, rf"(?:{_NAME}|{_ENV_NAME}){_QUOTE} ?(?::=|=>|:|=) ?{_QUOTE}", guess=True),
    Secret("secret", _WORD, rf"--{_NAME} {_QUOTE}|(?i:password) (?:is )?{_QUOTE}", guess=True),
)

_PLACEHOLDER = re.compile(
    r"""(?ix) [$<{%(\[*/~&] | \.\.\. | x{4} | your | example | change[-_]?(me|it) | placeholder | dummy | redacted
    | (none|null|true|false|string|password|pass|secret|token|undefined|required|optional)\W*$"""
)
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[<]|[A-Za-z_]+(\.[A-Za-z_]\w*)+\W*$|[A-Z_]+\W*$|https?:|[\d.,]+$")
_WORDS = re.compile(r"[A-Za-z_-]+\W*$")
_SECRET_KEY = re.compile(rf"(?:{_NAME}|{_ENV_NAME})$")


def mask(text: str) -> str:
    if not might_hold_secret(text):
        return text
    for secret, finder, pattern in _matchers():
        if finder.isinstance_python(text):
            text = pattern.sub(lambda match, secret=secret: _replacement(secret, match), text)  # type: ignore[misc]
    return text


def mask_json(value: Any) -> Any:
    """A storable copy with every string masked. A key such as `password` gives its value away."""
    return tidy(value, mask_member)


def dump_masked(value: Any) -> bytes:
    return dump_if_clean(value) or orjson.dumps(mask_json(value))


def dump_if_clean(value: Any) -> bytes | None:
    """One pass over the JSON shows that nearly every value needs no mending, which spares a walk through it."""
    try:
        dumped = orjson.dumps(value)
    except orjson.JSONEncodeError:
        return None
    return None if might_hold_secret(dumped) else dumped


def might_hold_secret(text: str | bytes) -> bool:
    """Never misses what `mask_json` would change, in text or in the JSON of it."""
    return _any_secret().isinstance_python(text)


def mask_member(key: str, text: str) -> str:
    if len(text) >= 6 and _SECRET_KEY.search(key[-24:]) and not _PLACEHOLDER.match(text):
        return "[masked secret]"
    return mask(text)


def _replacement(secret: Secret, match: re.Match[str]) -> str:
    lead, value = match["lead"], match["value"]
    if secret.guess and _is_harmless(lead, value):
        return match[0]
    return f"{lead}[masked {secret.kind}]{'@' if lead.startswith('://') else ''}"


def _is_harmless(lead: str, value: str) -> bool:
    if _PLACEHOLDER.match(value):
        return True
    if lead.startswith(("://", "curl")):
        return False
    is_literal = lead[-1] in "\"'" or (
        lead[-1] == "=" and (lead.isupper() or lead.lower().startswith("pass"))
    )
    if is_literal:
        return lead[-1] == "=" and bool(_CODE.match(value)) and not value.isalnum()
    return bool(_CODE.match(value)) or (len(value) < 24 and bool(_WORDS.match(value)))


def _finder(*secrets: Secret) -> SchemaValidator:
    """pydantic-core carries Rust's regex engine, which tries every pattern in one linear pass."""
    either = "|".join(f"(?:{secret.lead})(?:{secret.value})" for secret in secrets)
    # A finder only has to over-approximate, and open-ended repeats keep its automaton small.
    either = re.sub(r"\{([01]),\d\d+\}", lambda repeat: "*+"[int(repeat[1])], either).replace(
        "(?i:", "(?i-u:"
    )
    either = either.replace(_WORD, r"[^\s\"'`]{6}")  # in JSON, backslashes are anywhere
    return SchemaValidator(core_schema.str_schema(pattern=either))


@cache
def _any_secret() -> SchemaValidator:
    return _finder(*SECRETS, Secret("nul", r"\\u0000"), Secret("member", rf'(?:{_NAME}|{_ENV_NAME})":[\["]'))


@cache
def _matchers() -> list[tuple[Secret, SchemaValidator, re.Pattern[str]]]:
    # A token starts a word, where an escape such as \n or %3D before it also counts as a break.
    word_start = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\dm)|(?=-|gh[pousr]_|sk-ant-))"
    return [
        (
            secret,
            _finder(secret),
            re.compile(f"(?P<lead>{secret.lead or word_start})(?P<value>{secret.value})"),
        )
        for secret in SECRETS
    ]

"""Mask credentials in text before it is stored."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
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
    stays: Callable[[str, str], object] | None = (
        None  # given lead and value, whether it is no secret after all
    )


_PLACEHOLDER = re.compile(
    r"""(?x) \$[A-Z_a-z]+\d?$ | \$[{(] | <.*> | <[a-z] | \{.*\} | %[(s] | %\w+%$ | \[masked | \*{3} | \.\.\. | (?i:
        .*(x{4}|your|example|change[-_]?(me|it)|placeholder|dummy|redacted)
        | (none|null|true|false|string|password|pass|secret|token|undefined|required|optional|include|same-origin)\W*$
    )"""
)
_CODE = re.compile(
    r"[*&!]?[A-Za-z_][\w.]*[(\[<]|[A-Za-z_]+(\??\.[A-Za-z_]\w*)+\W*$|[(\[{]|[a-z]+(_[a-z]+)+\W*$|[A-Z_]+\W*$"
)
_PLACE = re.compile(r"https?:|(~|\.{0,2})(/[a-z_.][\w.-]*)+/?$|/Users/")
_WORDS = re.compile(r"[A-Za-z_-]{1,23}\W*$|[\d.]{1,7}$")
_VAGUE_NAME = re.compile(r"_KEY\b")


def _is_placeholder(lead: str, value: str) -> bool:
    return bool(_PLACEHOLDER.match(value))


def _is_no_literal(lead: str, value: str) -> bool:
    """In quotes, under a telling name, it is a secret unless it is plainly a stand-in, a place or a label."""
    if _PLACEHOLDER.match(value) or _PLACE.match(value):
        return True
    if _VAGUE_NAME.match(lead):  # SORT_KEY and its kin
        return len(value) < 16 or not re.search(r"\d", value)
    return " " in value and not (lead.lower().startswith("pass") and "=" in lead)


def _is_code(lead: str, value: str) -> bool:
    """Without quotes it may as well be a variable, a type or the next word of a sentence."""
    is_setting = (lead.isupper() or lead.lower().startswith(("pass", "pwd"))) and lead.endswith("=")
    is_setting = is_setting or (lead.isupper() and value.islower())
    return _is_no_literal(lead, value) or bool(_CODE.match(value) or (_WORDS.match(value) and not is_setting))


_NAME = (
    r"(?:(?i:password|passwd|passphrase|pwd|[_.-]pass|secret|token|credentials?|key-data"
    r"|(?:api|access|private|secret|account|signing|encryption|master)[_-]?key(?:_base)?)|_KEY)"
)
_QUOTE = r"\\{0,3}[\"']"  # perhaps escaped, in JSON or in JSON inside JSON
_ANY_QUOTE = rf"(?:{_QUOTE})?"
_IS = rf"{_NAME}{_ANY_QUOTE}\]?(?:: [A-Za-z]{{3,9}})?[ \t]{{0,30}}(?::=|=>|:|=)[ \t]{{0,30}}"
_QUOTED = r"[^\"'\n]{5,}[^\"'\n\\]"
_BARE = r"[^\s\"'`&,;)\\=-][^\s\"'`&,;)\\]{5,}"
_BASE64 = r"[A-Za-z0-9._~+/=-]{12,}"
_KEY_MARK = r"[A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_LOGIN = (
    r"(?:(?:mysql|mariadb)[a-z]{0,5} [^\n]{0,80} -p|mysql -p|(?:sshpass|(?:docker|az) login[^\n]{0,80}) -p ?)"
)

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
    Secret(
        "password",
        r"[^\s/\"'?&]{1,200}@",
        r"://[^\s/:@\"']{0,60}:",
        lambda _, value: _PLACEHOLDER.match(value[:-1]),
    ),
    Secret("token", r"[A-Za-z0-9_-]{20,}@", r"://"),
    Secret(
        "token",
        _BASE64,
        rf"[Bb]earer |[Aa]uthorization{_ANY_QUOTE}: {_ANY_QUOTE}(?:Basic|[Tt]oken) ",
        _is_code,
    ),
    Secret("token", _BASE64, rf"\"auth{_QUOTE}: ?{_QUOTE}|_auth ?= ?", _is_code),
    Secret("cookie", r"[A-Za-z0-9_.-]{1,60}=[^\"'\n\\]{12,}", r"[Cc]ookie: "),
    Secret(
        "password", _BARE, rf"curl [^\n]{{0,80}}(?:-u|--user) {_ANY_QUOTE}[^\s:\"']{{1,40}}:", _is_placeholder
    ),
    Secret("password", _BARE, _LOGIN + _ANY_QUOTE, _is_placeholder),
    Secret("secret", r"[^\s<>]{6,}", r"<(?i:password|secret|token|apikey)>", _is_code),
    Secret(
        "secret",
        _QUOTED,
        rf"(?:{_IS}|--{_NAME} |(?:PASSWORD|SECRET|TOKEN|_KEY){_QUOTE}, ){_QUOTE}",
        _is_no_literal,
    ),
    Secret("secret", _BARE, rf"{_IS}|--{_NAME} |(?i:password) (?:is )?{_ANY_QUOTE}", _is_code),
)

_SECRET_KEY = re.compile(rf"{_NAME}$")


def mask(text: str) -> str:
    if not might_hold_secret(text):
        return text
    for secret, finder, pattern in _matchers():
        if finder.isinstance_python(text):
            text = pattern.sub(partial(_replacement, secret), text)
    return text


def mask_json(value: Any) -> Any:
    """A storable copy with every string masked."""
    return tidy(value, mask_member)


def mask_member(key: str, text: str) -> str:
    """A key such as `password` gives its value away."""
    if (
        len(text) >= 6
        and (name := _SECRET_KEY.search(key[-32:]))
        and not _is_no_literal(f"{name[0]} =", text[:200])
    ):
        return "[masked secret]"
    return mask(text)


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


def _replacement(secret: Secret, match: re.Match[str]) -> str:
    lead, value = match["lead"], match["value"]
    if secret.stays and secret.stays(lead, value[:200]):
        return match[0]
    return f"{lead}[masked {secret.kind}]{'@' if lead.startswith('://') else ''}"


def _finder(*secrets: Secret) -> SchemaValidator:
    """pydantic-core carries Rust's regex engine, which tries every pattern in one linear pass."""
    either = "|".join(f"(?:{secret.lead})(?:{secret.value})" for secret in secrets)
    # A finder only has to over-approximate. Open-ended repeats keep its automaton small, and JSON escapes tabs.
    either = re.sub(r"\{([01]),\d\d+\}", lambda repeat: "*+"[int(repeat[1])], either)
    either = (
        either.replace("(?i:", "(?i-u:").replace(r"[ \t]", r"(?:[ \t]|\\t)").replace(_QUOTED, r"[^\"'\n]{6}")
    )
    return SchemaValidator(core_schema.str_schema(pattern=either.replace(_BARE, r"[^\s\"'`&,;)]{6}")))


@cache
def _any_secret() -> SchemaValidator:
    return _finder(*SECRETS, Secret("nul", r"\\u0000"), Secret("member", rf'{_NAME}":[\["]'))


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

"""Finds a real credential in text that is about to be written.

Masking may guess, since a wrong guess costs little. A refusal may not, so this asks for more evidence.
"""

import re

_PREFIXES = ("AKIA", "ASIA", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_")
_KEY_HEADER = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_ASSIGNED = (
    r"""_(?:TOKEN|SECRET|KEY|PASSWORD)["']?[ \t]*[:=][ \t]*["']?([\w+/=!@#%^&*-]{12,200})(?![\w.(\[])"""
)
_PLACEHOLDER = (
    r"(?i)x{4}|0{6}|123456|abcdef|your|example|change|placeholder|dummy|redacted|test|fake|sample|\*\*"
)


def credential_in(text: str) -> str | None:
    """The kind of credential found, never its value."""
    if "PRIVATE KEY" in text and re.search(_KEY_HEADER, text):
        return "a private key"
    if any(prefix in text for prefix in _PREFIXES) and (kind := _known_token(text)):
        return kind
    if any(name in text for name in ("_TOKEN", "_SECRET", "_KEY", "_PASSWORD")):
        values = re.findall(_ASSIGNED, text)
        return "a real-looking value for a secret" if any(map(_looks_real, values)) else None
    return None


def _known_token(text: str) -> str | None:
    from gaia.tools.secrets import SECRETS  # It loads pydantic-core, which the gate's start-up cannot afford.

    for secret in SECRETS:
        if secret.kind in ("aws-key", "github-token"):
            tokens = re.findall(rf"\b(?:{secret.value})\b", text)
            if any(not re.search(_PLACEHOLDER, token) for token in tokens):
                return secret.kind
    return None


def _looks_real(value: str) -> bool:
    """Names such as `user_cache_v2` change between letters and digits seldom; generated values often."""
    changes = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value))
    return changes >= 3 and not re.search(_PLACEHOLDER, value)

"""Events to stored bytes and back. This is the door: nothing is stored that did not pass `seal`."""

import hashlib
import os
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel

from gaia.ledger.catalog import TOPICS
from gaia.ledger.database import from_newer_release
from gaia.ledger.events import Event, Json, Topics
from gaia.tools.jsontext import tidy
from gaia.tools.secrets import mask_json, mask_member, might_hold_secret
from gaia.tools.shorten import keep_ends

SALT_BYTES = 16


class Sealed(NamedTuple):
    """An event ready to store. `state` goes into the tree and holds the digest of `salt` and `body`."""

    topic: str
    state: str
    salt: str | None
    body: str | None


def seal(event: Event, recorded_at: int, *, keep_text: bool = True) -> Sealed:
    fields = {name: value for name, value in vars(event).items() if value is not None}
    fields["recorded_at"] = recorded_at
    text = {name: fields.pop(name) for name in event.detached if name in fields}
    if not (text and keep_text):
        return Sealed(event.topic, _dump_state(fields), None, None)
    body = orjson.dumps({name: tidy(value, _fit_text) for name, value in text.items()})
    salt = os.urandom(SALT_BYTES)
    fields["body_sha256"] = body_digest(salt, body)
    return Sealed(event.topic, _dump_state(fields), salt.hex(), body.decode())


def body_digest(salt: bytes, body: bytes) -> str:
    """Salted, so that an erased body cannot be guessed from the digest that stays."""
    return hashlib.sha256(salt + body).hexdigest()


def to_event(topic: str, fields: Json, body: str | bytes | None, topics: Topics = TOPICS) -> Event:
    """`fields` is the parsed state, and is used up."""
    if body is not None:
        fields.update(orjson.loads(body))
    while topic not in topics.current:
        if topic not in topics:
            raise from_newer_release(f"it holds events of the topic {topic}")
        topic, upcast = topics.upcasters[topic]
        fields = upcast(fields)
    return topics.current[topic].model_validate(fields)


def _fit_text(key: str, text: str) -> str:
    return mask_member(key, keep_ends(text))


def _dump_state(fields: Json) -> str:
    try:
        state = orjson.dumps(fields, default=_fields_of).decode()
        if not might_hold_secret(state) and "\\u0000" not in state:
            return state
    except orjson.JSONEncodeError:
        pass  # half an emoji, which masking also mends
    plain = {name: _plain(value) for name, value in fields.items()}
    return orjson.dumps(mask_json(plain)).decode()


def _fields_of(value: Any) -> Json:
    if not isinstance(value, BaseModel):
        raise TypeError
    return vars(value)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value

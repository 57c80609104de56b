"""Blanks secrets in what the kernel sends to its front end, which would save them in the notebook's file."""

from typing import Any

from muslin_kernel import history

MASK = "[REDACTED]"
# The fields of Jupyter's messages that hold what a cell has made.
SHOWN = {"text", "data", "evalue", "traceback"}

_secrets: set[str] = set()


def note(event: history.Event) -> None:
    if secret := event.get("secret"):
        _secrets.update([secret, repr(secret)[1:-1]])


def hidden(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: hidden(each) for key, each in value.items()}
    if isinstance(value, list):
        return [hidden(each) for each in value]
    # Longest first, so that a secret inside another does not leave the rest of that one showing.
    for secret in sorted(_secrets, key=len, reverse=True) if isinstance(value, str) else []:
        value = value.replace(secret, MASK)
    return value


def guard(session: Any) -> None:
    serialize = session.serialize

    def serialize_hidden(message: dict[str, Any], *arguments: Any, **options: Any) -> Any:
        if isinstance(content := message.get("content"), dict):
            message = {
                **message,
                "content": {key: hidden(each) if key in SHOWN else each for key, each in content.items()},
            }
        return serialize(message, *arguments, **options)

    session.serialize = serialize_hidden

"""Keep secret tokens out of error messages.

The URL of a notification service holds a token, and an error message quotes any argument that was not understood.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer.core import TyperGroup

from heliaster.errors import HeliasterError


class TokenHidingGroup(TyperGroup):
    """A group of commands whose error messages show each URL among the arguments only as "scheme://..."."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._schemes = set(re.findall(r"(\w+)://", " ".join(args)))
        with self._tokens_hidden():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with self._tokens_hidden():
            return super().invoke(ctx)

    @contextmanager
    def _tokens_hidden(self) -> Iterator[None]:
        try:
            yield
        except HeliasterError as error:
            error.args = (self._without_tokens(str(error)),)
            raise
        except Exception as error:
            # Typer's usage errors have no public class in common. They all hold their text in `message`.
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = self._without_tokens(message)
            raise

    def _without_tokens(self, message: str) -> str:
        for scheme in self._schemes:
            # A URL that was taken for a path has lost one of its slashes.
            message = re.sub(rf"{scheme}:/\S*", f"{scheme}://...", message)
        return message

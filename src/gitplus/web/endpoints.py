"""Declares the API. A function's signature is both how its query is checked and its OpenAPI description."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_type_hints

import msgspec

from gitplus.errors import BadInput
from gitplus.progress import watched
from gitplus.web.desk import Desk

_F = TypeVar("_F", bound=Callable[..., object])
_T = TypeVar("_T")

Offset = Annotated[int, msgspec.Meta(ge=0, le=2**31, description="How many to skip.")]
Limit = Annotated[int, msgspec.Meta(ge=1, le=1000, description="How many to give at most.")]
Text = Annotated[str, msgspec.Meta(max_length=4096, pattern="^[^\\x00]*$")]


class Endpoint:
    """A GET request's path, and the function that takes a desk and its parameters."""

    def __init__(self, path: str, function: Callable[..., object]) -> None:
        self.route, self.path, self.function = path, path.replace(":path}", "}"), function
        self.in_path = re.findall(r"\{(\w+)\}", self.path)

    @cached_property
    def result(self) -> Any:
        return get_type_hints(self.function, include_extras=True)["return"]

    @cached_property
    def parameters(self) -> type[msgspec.Struct]:
        hints = get_type_hints(self.function, include_extras=True)
        _, *given = inspect.signature(self.function).parameters.values()
        fields = [(p.name, hints[p.name], msgspec.NODEFAULT if p.default is p.empty else p.default) for p in given]
        return msgspec.defstruct(self.function.__name__, fields, kw_only=True)

    def answer(self, desk: Desk, given: Mapping[str, str]) -> object:
        """Raises BadInput. A parameter that is empty counts as left out."""
        try:
            checked = msgspec.convert({k: v for k, v in given.items() if v}, self.parameters, strict=False)
        except msgspec.ValidationError as error:
            raise BadInput(f"The request is wrong: {error}", "/api/openapi.json lists the parameters.") from None
        with watched(desk.watch):
            return self.function(desk, **msgspec.structs.asdict(checked))


ENDPOINTS: list[Endpoint] = []


def endpoint(path: str) -> Callable[[_F], _F]:
    """Serve a function at `path`. A parameter that is written `{name:path}` may hold slashes."""

    def declare(function: _F) -> _F:
        ENDPOINTS.append(Endpoint(path, function))
        return function

    return declare


def paged(items: Sequence[_T], offset: int, limit: int | None) -> list[_T]:
    return list(items[offset : offset + limit if limit else None])

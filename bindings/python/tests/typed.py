"""What a user's type checker must see. mypy checks this, and nothing runs it."""

from typing import Any, assert_type

import numpy
from numpy.typing import NDArray
from pydantic import BaseModel

import siskin


class Bird(BaseModel):
    name: str


def weather(city: str) -> str:
    return city


with siskin.Model("model.gguf", threads=2, cache_types="q8_0") as model:
    assert_type(model.generate("Hi", json_schema=Bird).parsed, Bird)
    assert_type(model.stream("Hi", json_schema=list[Bird]).answer().parsed, list[Bird])
    assert_type(model.generate("Hi", json_schema={"type": "null"}).parsed, Any)
    assert_type(next(model.session().stream("Hi", tools=[weather, Bird, {}])), siskin.Piece)
    assert_type(siskin.Embedder("model.gguf").embed(["a"]), NDArray[numpy.float32])

    # In strict mode, an ignore that is not needed is an error.
    model.generate("Hi", temprature=0)  # type: ignore[call-overload]
    model.generate("Hi", temperature="0")  # type: ignore[call-overload]

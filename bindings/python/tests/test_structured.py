import dataclasses
import enum
import json
import re
import subprocess
import sys
from typing import Annotated, Literal

import pydantic
import pytest
from support import MODELS, TINY, byte_token, user

import siskin


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Place(pydantic.BaseModel, extra="forbid"):
    """Where a lamp is."""

    room: Literal["hall", "attic"]
    floor: Annotated[int, pydantic.Field(ge=1, le=9)]


class Lamp(pydantic.BaseModel, extra="forbid"):
    place: Place
    colour: Colour


def light(place: Place, colour: "Colour", blink: bool = False) -> dict[str, str]:
    """Lights a lamp."""
    return {place.room: colour.name}


@pytest.fixture
def caller():
    return siskin.Model(MODELS / "tools.gguf")


def test_a_schema_as_a_dict_gives_its_json(model):
    schema = {"type": "array", "items": {"enum": [1, "two"]}, "minItems": 3, "maxItems": 3}
    answer = model.generate("Hi", json_schema=schema, seed=1)
    assert answer.parsed == json.loads(answer.text)
    assert len(answer.parsed) == 3 and set(answer.parsed) <= {1, "two"}


def test_a_pydantic_schema_gives_an_instance(model):
    @dataclasses.dataclass
    class Switch:
        on: bool

    lamp = model.stream("Hi", json_schema=Lamp, seed=1).answer().parsed
    assert isinstance(lamp, Lamp) and 1 <= lamp.place.floor <= 9 and lamp.colour in Colour
    closing = {byte_token("}"): 99.0}
    assert isinstance(model.generate("Hi", json_schema=Switch, logit_bias=closing).parsed, Switch)


def test_an_answer_that_cannot_be_parsed_keeps_its_text(model):
    class Picky(Place):
        @pydantic.field_validator("floor")
        @classmethod
        def refuse(cls, floor):
            raise ValueError("no lift")

    for options, cause in [
        ({"json_schema": Lamp, "max_tokens": 3}, "token_limit"),
        ({"json_schema": Picky}, "no lift"),
    ]:
        answer = model.generate("Hi", seed=1, **options)
        assert answer.text.startswith("{")
        with pytest.raises(siskin.InvalidAnswerError, match=cause):
            _ = answer.parsed


def test_an_answer_fits_a_grammar(model):
    answer = model.generate("Hi", grammar='root ::= ("yes" | "no") " " [0-9]{3}', seed=1)
    assert re.fullmatch(r"(yes|no) \d{3}", answer.text) and answer.finish == "end_token"


def test_a_tool_as_a_dict_is_called_in_parts(caller):
    tool = {"type": "function", "function": {"name": "go", "parameters": Place.model_json_schema()}}
    stream = caller.stream("Hi", tools=[light, tool], tool_choice="go", seed=1)
    parts = [part for piece in stream for part in piece.tool_calls]
    [call] = stream.answer().tool_calls
    assert [part.name for part in parts] == ["go"] + [None] * (len(parts) - 1) and len(parts) > 2
    assert "".join(part.arguments for part in parts) == call.arguments
    assert call.parsed.keys() == {"room", "floor"} and stream.answer().finish == "tool_calls"
    with pytest.raises(siskin.InvalidInputError, match="not a function"):
        call.run()


def test_a_function_is_called_with_typed_arguments_and_its_result_goes_back(caller):
    session, messages = caller.session(), [user("Hi")]
    options = {"tools": [light], "tool_choice": "required", "parallel_tool_calls": False}
    answer = session.generate(messages, seed=1, **options)
    [call] = answer.tool_calls
    written = json.loads(call.arguments)
    assert call.parsed["colour"] is Colour(written["colour"])
    assert call.run() == {written["place"]["room"]: written["colour"].upper()}
    session.prefill([*messages, answer.message, call.message(call.run())], tools=[light])
    shown = caller.tokenizer.decode(session.tokens)
    assert f'"name": "light", "arguments": {json.dumps(written)}' in shown
    assert shown.endswith(f"tool\n{json.dumps(call.run())}")


def test_a_pydantic_model_is_a_tool(caller):
    prompt = caller.chat_prompt("Hi", tools=[Place, light], tool_choice="Place")
    [call] = caller.generate(prompt, seed=1).tool_calls
    assert isinstance(call.parsed, Place)


def test_the_model_is_shown_what_a_tool_is_for():
    class House:
        def ring(self, times: Annotated[int, pydantic.Field(description="How often")] = 1):
            """Rings the bell."""

    template = '{# <tool_call>{"arguments": ...} #}{{ tools | tojson }}'
    session = siskin.Model(TINY, chat_template=template).session()
    session.generate("Hi", max_tokens=0, tools=[House().ring, Place])
    ring, place = (
        it["function"] for it in json.loads(session.model.tokenizer.decode(session.tokens))
    )
    assert (ring["name"], ring["description"]) == ("ring", "Rings the bell.")
    [(name, times)] = ring["parameters"]["properties"].items()
    assert (name, times["type"], times["description"]) == ("times", "integer", "How often")
    assert place["description"] == "Where a lamp is."
    assert place["parameters"]["required"] == ["room", "floor"]


def test_a_call_that_was_cut_short_is_not_run(caller):
    [call] = caller.generate("Hi", tools=[light], tool_choice="light", max_tokens=50).tool_calls
    with pytest.raises(siskin.InvalidAnswerError, match="light"):
        call.run()


def test_what_cannot_be_a_tool_is_refused(caller):
    def positional(x: int, /): ...

    for tools, error, cause in [
        ([positional], TypeError, "by name"),
        (["light"], TypeError, "a tool must be"),
        (light, TypeError, "a list"),
        ([{"function": 7}], siskin.InvalidInputError, "tool 1"),
        ([light, light], siskin.InvalidInputError, "two tools"),
    ]:
        with pytest.raises(error, match=cause):
            caller.generate("Hi", tools=tools)


def test_pydantic_is_optional_and_numpy_is_not_imported_early():
    program = """if True:
        import sys
        sys.modules["pydantic"] = None
        import siskin
        model = siskin.Model(sys.argv[1])
        print(model.generate("Hi", json_schema={"const": 7}).parsed, "numpy" in sys.modules)
        model.generate("Hi", json_schema=bool)
    """
    ran = subprocess.run(
        [sys.executable, "-c", program, TINY], check=False, capture_output=True, text=True
    )
    assert ran.stdout == "7 False\n" and "pip install pydantic" in ran.stderr

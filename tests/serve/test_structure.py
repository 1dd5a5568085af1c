"""Replies that must be JSON, and calls of tools."""

import json
from typing import Literal

import jsonschema
import openai
import pydantic
import pytest
import tiny_models
from serving import say, serve, weft


class Place(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=8)
    kind: Literal["town", "village"]


class Trip(pydantic.BaseModel):
    stops: list[Place] = pydantic.Field(min_length=1, max_length=2)
    days: int = pydantic.Field(ge=1, le=30)


def tool(name, parameters, **more):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **more}}


def schema_format(schema):
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def calls_of(choice):
    calls = choice.message.tool_calls or []
    return [(call.function.name, json.loads(call.function.arguments)) for call in calls]


FORECAST = {"properties": {"city": {"type": "string", "maxLength": 5}, "days": {"enum": [2, 3]}}}
WEATHER = tool("weather", FORECAST | {"required": ["city", "days"]})
TOOLS = [WEATHER, openai.pydantic_function_tool(Trip)]
CALLS = [("weather", {"city": "Åre", "days": 2}), ("weather", {"city": '{"}', "days": 3})]


# ---- JSON ----


def test_the_client_parses_replies_into_its_types(babbler):
    parse = babbler.client.chat.completions.parse
    completion = parse(model="m", messages=say("Plan."), response_format=Trip, n=20, seed=0)
    assert all(isinstance(choice.message.parsed, Trip) for choice in completion.choices)
    assert len({choice.message.content for choice in completion.choices}) == 20


def test_a_number_ends_with_the_reply(babbler):
    schema = {"type": "integer", "minimum": 5, "maximum": 900}
    completion = babbler.chat("Count.", response_format=schema_format(schema), n=40, seed=0)
    numbers = [json.loads(choice.message.content) for choice in completion.choices]
    assert all(5 <= number <= 900 for number in numbers) and min(numbers) < 90


def test_a_json_object_is_one_unless_the_tokens_run_out(babbler):
    options = {"response_format": {"type": "json_object"}, "n": 20, "seed": 0, "max_tokens": 50}
    choices = babbler.chat("Hi", **options).choices
    assert {choice.finish_reason for choice in choices} == {"stop", "length"}
    for choice in choices:
        assert choice.finish_reason == "length" or isinstance(
            json.loads(choice.message.content), dict
        )


def test_a_keyword_that_is_not_enforced_is_refused(babbler):
    with pytest.raises(openai.BadRequestError, match="uniqueItems") as refusal:
        babbler.chat("Hi", response_format=schema_format({"uniqueItems": True}))
    assert refusal.value.param == "response_format"


def test_the_commands_follow_a_schema(models, tmp_path):
    path = tmp_path / "trip.json"
    path.write_text(json.dumps(Trip.model_json_schema()), encoding="utf-8-sig")
    generate = ["generate", models / "babbler", "--prompt=Plan", "--schema"]
    Trip.model_validate_json(weft(*generate, path, "--tokens=2000").stdout)
    chat = weft("chat", models / "babbler", '--schema={"enum": [1, "a"]}', input=b"A\nB\n")
    assert [line in ("1", '"a"') for line in chat.stdout.decode().split()] == [True, True]
    for flags, words in [
        ([path, "--tokens=3"], b"not finished after the limit of 3 tokens"),
        (['{"not": {}}'], b'"not" cannot be enforced'),
        (["{}", "--stop=x"], b"no stop strings"),
    ]:
        done = weft(*generate, *flags)
        assert done.returncode == 1 and words in done.stderr


# ---- Tools ----


def test_calls_are_told_from_content_and_can_be_answered(actor):
    [choice] = actor.chat("<two calls>", tools=TOOLS).choices
    assert (choice.message.content, calls_of(choice)) == ("I will look.", CALLS)
    assert choice.finish_reason == "tool_calls"
    result = {"role": "tool", "tool_call_id": choice.message.tool_calls[0].id, "content": "<greet>"}
    messages = [*say("Well?"), choice.message, result]
    [answer] = actor.client.chat.completions.create(
        model="m", messages=messages, tools=TOOLS
    ).choices
    assert (answer.message.content, answer.message.tool_calls) == ("Hello, world. Bye! ", None)


def test_the_client_gathers_calls_from_a_stream(actor):
    strict = [tool("weather", FORECAST, strict=True)]
    options = {"model": "m", "messages": say("<two calls>"), "tools": strict}
    with actor.client.chat.completions.stream(**options) as stream:
        [choice] = stream.get_final_completion().choices
    assert (choice.message.content, calls_of(choice)) == ("I will look.", CALLS)
    assert len({call.id for call in choice.message.tool_calls}) == 2


def test_one_call_at_a_time_or_none(actor):
    [choice] = actor.chat("<two calls>", tools=TOOLS, parallel_tool_calls=False).choices
    assert calls_of(choice) == CALLS[:1]
    [choice] = actor.chat("<two calls>", tools=TOOLS, tool_choice="none").choices
    assert choice.message.content == "".join(tiny_models.SCRIPTS["<two calls>"])


def test_what_only_looks_like_a_call_stays_content(actor):
    [choice] = actor.chat("<mention>", tools=TOOLS).choices
    assert choice.message.content == "".join(tiny_models.SCRIPTS["<mention>"])
    [choice] = actor.chat("<two calls>", tools=TOOLS, max_tokens=2).choices
    assert choice.message.content == "".join(tiny_models.SCRIPTS["<two calls>"][:2])
    assert (choice.finish_reason, calls_of(choice)) == ("length", [])


@pytest.mark.parametrize(
    "form, cue, content, calls",
    [
        ("mistral", "<list>", None, CALLS),
        ("llama", "<bare>", None, CALLS[:1]),
        ("llama", "<not a call>", '{"name": "Ada"}', []),
    ],
)
def test_each_family_has_its_form(tmp_path, form, cue, content, calls):
    with serve(tiny_models.save_actor(tmp_path / "actor", form)) as server:
        [choice] = server.chat(cue, tools=TOOLS).choices
    assert (choice.message.content, calls_of(choice)) == (content, calls)


@pytest.mark.parametrize("form", ["hermes", "mistral", "llama"])
def test_a_model_that_knows_nothing_still_calls_as_it_is_told(tmp_path, form):
    schemas = {each["function"]["name"]: each["function"]["parameters"] for each in TOOLS}
    named = {"type": "function", "function": {"name": "Trip"}}
    with serve(tiny_models.save_babbler(tmp_path / "babbler", form)) as server:
        for choice, names in [("required", {"weather", "Trip"}), (named, {"Trip"})]:
            options = {"tool_choice": choice, "parallel_tool_calls": False, "temperature": 2}
            replies = server.chat("Hi", tools=TOOLS, n=16, seed=0, **options).choices
            assert {reply.finish_reason for reply in replies} == {"tool_calls"}
            calls = [call for reply in replies for call in calls_of(reply)]
            assert len(calls) == 16 and {name for name, _ in calls} == names
            for name, arguments in calls:
                jsonschema.validate(arguments, schemas[name])


def test_a_reply_in_json_may_be_a_call_instead(actor):
    options = {"tools": [WEATHER], "response_format": schema_format({"const": 1})}
    choices = actor.chat("Hi", **options, n=40, seed=0, parallel_tool_calls=False).choices
    assert {choice.finish_reason for choice in choices} == {"stop", "tool_calls"}
    assert all(calls_of(choice) or json.loads(choice.message.content) == 1 for choice in choices)


def test_only_a_strict_tool_must_be_enforceable(actor):
    parameters = {"properties": {"days": {"not": {"const": 1}}}}
    [choice] = actor.chat("<two calls>", tools=[tool("weather", parameters)]).choices
    assert calls_of(choice) == CALLS
    with pytest.raises(openai.BadRequestError, match="cannot be enforced"):
        actor.chat("Hi", tools=[tool("weather", parameters, strict=True)])


def test_tools_that_cannot_work_are_refused(actor, tmp_path):
    with pytest.raises(openai.BadRequestError, match="not among"):
        actor.chat("Hi", tools=TOOLS, tool_choice={"type": "function", "function": {"name": "x"}})
    with pytest.raises(openai.BadRequestError, match="names of at most 64"):
        actor.chat("Hi", tools=[tool("two words", {})])
    plain = tiny_models.save_actor(tmp_path / "actor", "none")
    with serve(plain) as server, pytest.raises(openai.BadRequestError, match="no form of calls"):
        server.chat("Hi", tools=TOOLS)

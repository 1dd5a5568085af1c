"""The matcher of JSON schemas, against the package `jsonschema`. $WEFT_ASK_MATCHER names
ask_matcher."""

import datetime
import enum
import ipaddress
import itertools
import json
import os
import random
import re
import subprocess
import uuid
from typing import Annotated, Literal

import jsonschema
import pydantic
import pytest
import tokenizers
from random_schemas import PATTERNS, random_schema

PROGRAM = os.environ.get("WEFT_ASK_MATCHER", "build/tests/schema/ask_matcher")


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Its tokens span JSON's punctuation, and split characters of several bytes."""
    rng = random.Random(0)
    texts = [
        json.dumps(random_schema(rng), indent=rng.choice([None, 2]), ensure_ascii=i % 2 == 0)
        for i in range(40)
    ]
    level = tokenizers.pre_tokenizers.ByteLevel
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = level(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=600,
        initial_alphabet=level.alphabet(),
        special_tokens=["<end>"],
        max_token_length=8,
        show_progress=False,
    )
    tokenizer.train_from_iterator([*texts, *["é日本😀 -0.25e+10 12345"] * 500], trainer)
    path = tmp_path_factory.mktemp("schema") / "tokenizer.json"
    tokenizer.save(str(path))

    def ask(schemas, **request):
        requests = json.dumps([{"schema": json.dumps(each), **request} for each in schemas])
        return json.loads(subprocess.check_output([PROGRAM, path], input=requests.encode()))

    return ask


def accepted(ask, schema, texts):
    [answer] = ask([schema], texts=texts)
    assert "error" not in answer
    return [text for text, valid in zip(texts, answer["valid"], strict=True) if valid]


def samples_of(ask, schema, count):
    [answer] = ask([schema], samples=count)
    assert "error" not in answer
    return answer["samples"]


def test_outputs_under_random_schemas_validate(ask):
    schemas = [random_schema(random.Random(seed)) for seed in range(500)]
    count = 0
    for schema, answer in zip(schemas, ask(schemas, samples=2), strict=True):
        assert "error" not in answer, schema
        checker = jsonschema.Draft202012Validator.FORMAT_CHECKER
        validator = jsonschema.Draft202012Validator(schema, format_checker=checker)
        for text in answer["samples"]:
            validator.validate(json.loads(text))
            count += 1
    assert count == 1000


def test_a_mask_has_just_the_tokens_that_are_accepted(ask):
    record = {"type": "object", "properties": {"ab": {"maximum": 20}, "a": {"enum": [1, 12]}}}
    schemas = [record, {"type": "array", "maxItems": 2}, {"type": "string", "pattern": "^é+.$"}]
    schemas += [{"type": "string", "maxLength": 16}]
    assert not any("error" in answer for answer in ask(schemas, samples=2, audit=True))


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_any_json_is_allowed_as_programs_write_it(ask, indent, ensure_ascii):
    values = [{"a": [1, -2.5e-10, 1e22, {}, []], "é😀\n": None}, '"\\/\b', 0, -0.0, True]
    values += [random_schema(random.Random(seed)) for seed in range(5)]
    texts = [json.dumps(each, indent=indent, ensure_ascii=ensure_ascii) for each in values]
    assert accepted(ask, {}, texts) == texts


def test_what_is_not_json_or_never_ends_is_not_allowed(ask):
    texts = ["", "01", "1.", ".5", "+1", "1e", "1e999", "NaN", "[1,]", "[,]", '{"a":1,}', "{a:1}"]
    texts += ['"\n"', '"\\x"', '"\\ud800"', '"\\udc00"', '"\\u0000"', "[1 2]", "tru", "1 ", "[]]"]
    texts += ["[  1]", "[\n\n1]", "[\n" + " " * 41 + "1]", "1" * 25, "[" * 65 + "]" * 65]
    assert accepted(ask, {}, [*texts, "[" * 64 + "]" * 64]) == ["[" * 64 + "]" * 64]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "minimum": -17, "exclusiveMaximum": 103},
        {"type": "integer", "minimum": 2.5, "multipleOf": 7},
        {"type": "number", "exclusiveMinimum": 0, "maximum": 0.3},
        {"type": "number", "minimum": -10.1, "exclusiveMaximum": -0.07},
        {"type": "number", "minimum": 99.95},
    ],
)
def test_bounds_are_exact(ask, schema):
    texts = [str(n) for n in range(-120, 1200)]
    texts += [f"{n / 100:.2f}" for n in range(-1100, 11000) if n % 100]
    validator = jsonschema.Draft202012Validator(schema)
    assert accepted(ask, schema, texts) == [t for t in texts if validator.is_valid(json.loads(t))]


@pytest.mark.parametrize("pattern", [*PATTERNS, r"^a{0}b{2}(?:c|)$", r"^(?P<n>[\w-]|\x2e)+?$", ""])
def test_patterns_match_what_python_matches(ask, pattern):
    strings = ["".join(s) for n in range(5) for s in itertools.product('abcx1-."é', repeat=n)]
    strings += ["123-45", "123-45678", "😀α.", "😏α.", '"\n\\']
    wanted = [s for s in strings if re.search(pattern, s, re.ASCII) and len(s) != 1]
    schema = {"type": "string", "pattern": pattern, "anyOf": [{"maxLength": 0}, {"minLength": 2}]}
    texts = accepted(ask, schema, [json.dumps(each, ensure_ascii=False) for each in strings])
    assert [json.loads(text) for text in texts] == wanted


def test_plain_letters_are_not_escaped(ask):
    texts = ['"a"', '"\\u0061"', '"é"', '"\\u00e9"']
    assert accepted(ask, {"pattern": "^[aé]$"}, texts) == [texts[0], *texts[2:]]


def test_dates_are_those_of_the_calendar(ask):
    def exists(text):
        try:
            return datetime.date.fromisoformat(json.loads(text))
        except ValueError:
            return False

    years = [0, 1, 1900, 2000, 2023, 2024]
    days = itertools.product(years, range(14), range(33))
    texts = [f'"{year:04}-{month:02}-{day:02}"' for year, month, day in days]
    assert accepted(ask, {"format": "date"}, texts) == [text for text in texts if exists(text)]


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]
    lives: int = pydantic.Field(ge=1, le=9)


class Dog(pydantic.BaseModel):
    kind: Literal["dog"]
    friends: list["Dog"] = pydantic.Field(default=[], max_length=1)


class Owner(pydantic.BaseModel):
    """A model with the types that people use."""

    name: str = pydantic.Field(pattern="^[A-Z][a-z]*$", min_length=2, max_length=8)
    pet: Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]
    colour: Colour | None
    place: tuple[float, float]
    scores: dict[Colour, pydantic.PositiveFloat]
    born: datetime.datetime
    wakes: datetime.time
    sleeps: datetime.timedelta
    key: uuid.UUID
    address: ipaddress.IPv6Address


def test_pydantic_reads_what_its_schema_gives(ask):
    for text in samples_of(ask, Owner.model_json_schema(), 40):
        Owner.model_validate_json(text)


def test_a_reference_starts_from_the_innermost_id(ask):
    inner = {"$id": "inner", "$ref": "#/$defs/n", "$defs": {"n": {"const": 1}}}
    schema = {"type": "array", "items": inner, "$defs": {"n": {"const": 2}}}
    assert accepted(ask, schema, ["[1]", "[2]"]) == ["[1]"]


def test_a_long_text_outlives_the_cache_of_states(ask):
    schema = {"type": "array", "items": {"type": "string", "minLength": 3000}, "minItems": 2}
    [text] = samples_of(ask, schema, 1)
    jsonschema.validate(json.loads(text), schema)


@pytest.mark.parametrize(
    "schema, words",
    [
        ({"properties": {"a": {"uniqueItems": True}}}, '#/properties/a: the keyword "uniqueItems"'),
        ({"not": {}}, '"not" cannot be enforced'),
        ({"items": {"maxlength": 3}}, '"maxlength" cannot be enforced'),
        ({"format": "colour"}, 'format "colour" cannot be enforced'),
        ({"multipleOf": 0.1}, '"multipleOf" can be enforced only'),
        ({"enum": ["a"], "pattern": "b"}, '"pattern" cannot be enforced on constants'),
        ({"const": [1], "minItems": 2}, '"minItems" cannot be enforced on constants'),
        ({"const": 2**53 + 1}, "below 2^53"),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, '"oneOf" can be enforced only'),
        ({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, '"oneOf" can be enforced only'),
        ({"pattern": "(?!a)"}, '#/pattern: "(?!" is not supported'),
        ({"pattern": "(?<=a)b>"}, '"(?<=" is not supported'),
        ({"pattern": r"(a)\1"}, r'"\1" is not supported'),
        ({"pattern": "[a"}, "unfinished"),
        ({"pattern": "(a"}, "not closed"),
        ({"pattern": "a**"}, "nothing to repeat"),
        ({"pattern": "((a{999}){999}){999}"}, "too complex"),
        ({"allOf": [{"anyOf": [{}, {}]}] * 30}, "too complex"),
        ({"$ref": "other.json"}, "must point into the schema"),
        ({"$ref": "#/$defs/lost"}, "there is no #/$defs/lost"),
        ({"anyOf": [{"$ref": "#"}, {"type": "null"}]}, "refers to itself"),
        ({"type": "text"}, '"type" must be the name of a type'),
        ({"required": "a"}, '"required" must be a list'),
        ({"minLength": -1}, '"minLength" must be a whole number'),
        ({"items": 3}, "a schema must be an object or a boolean"),
        (False, "no JSON follows"),
        ({"type": "integer", "minimum": 1.2, "maximum": 1.8}, "no JSON follows"),
        ({"type": "string", "pattern": "^abc$", "maxLength": 2}, "no JSON follows"),
        ({"type": "object", "properties": {"a": {"$ref": "#"}}, "required": ["a"]}, "no JSON"),
    ],
)
def test_refusals_name_their_cause(ask, schema, words):
    assert words in ask([schema])[0]["error"]

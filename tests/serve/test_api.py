"""The API, through OpenAI's own client."""

import json
import math

import numpy as np
import openai
import pytest
from serving import CHAT, say, serve, weft


def test_models_are_listed(babbler, models):
    names = [model.id for model in babbler.client.models.list()]
    assert names == ["m", "first", "second", str(models / "encoder")]
    assert babbler.client.models.retrieve("first").id == "first"
    with pytest.raises(openai.NotFoundError):
        babbler.client.models.retrieve("third")


def test_a_chat_ends_with_the_models_reply(actor):
    completion = actor.chat("<greet>")
    [choice] = completion.choices
    assert (choice.message.content, choice.finish_reason) == ("Hello, world. Bye! ", "stop")
    assert (choice.message.role, completion.model) == ("assistant", "m")
    prompt = len("_user:___assistant:_")
    usage = completion.usage
    assert (usage.prompt_tokens, usage.completion_tokens) == (prompt, 5)
    assert usage.total_tokens == prompt + 5


@pytest.mark.parametrize(
    "options, text, reason",
    [
        ({"stop": "world"}, "Hello, ", "stop"),
        ({"stop": ["wore", "Bye"]}, "Hello, world. ", "stop"),
        ({"max_completion_tokens": 2}, "Hello, wor", "length"),
        ({"max_tokens": 2, "stop": "world"}, "Hello, wor", "length"),
    ],
)
def test_a_reply_ends_where_it_is_told(actor, options, text, reason):
    [choice] = actor.chat("<greet>", **options).choices
    assert (choice.message.content, choice.finish_reason) == (text, reason)


def test_a_stream_adds_up_to_the_same_replies(babbler):
    options = {"seed": 5, "n": 3, "max_tokens": 30, "logprobs": True, "top_logprobs": 2}
    whole = babbler.chat("Hi", **options)
    usage = {"include_usage": True}
    *chunks, last = babbler.chat("Hi", **options, stream=True, stream_options=usage)
    assert (last.choices, last.usage.completion_tokens) == ([], whole.usage.completion_tokens)
    assert len({choice.message.content for choice in whole.choices}) == 3
    for choice in whole.choices:
        parts = [c for chunk in chunks for c in chunk.choices if c.index == choice.index]
        assert [part.delta.role for part in parts] == ["assistant"] + [None] * (len(parts) - 1)
        assert "".join(part.delta.content or "" for part in parts) == choice.message.content
        assert parts[-1].finish_reason == choice.finish_reason
        tokens = [token.bytes for part in parts if part.logprobs for token in part.logprobs.content]
        assert tokens == [token.bytes for token in choice.logprobs.content]


def test_only_a_seed_repeats_a_reply(babbler):
    def reply(**options):
        return babbler.chat("Hi", max_tokens=20, **options).choices[0].message.content

    assert reply(seed=1) == reply(seed=1) != reply(seed=2)
    assert reply() != reply()


@pytest.mark.parametrize("adapter", [None, "first", "second"])
def test_a_completion_is_what_the_command_generates(babbler, models, adapter):
    flags = ["-p", "Once", "-n", 12, "-t", 0, "--json"]
    flags += ["--adapter", models / adapter] if adapter else []
    wanted = list(map(json.loads, weft("generate", models / "babbler", *flags).stdout.splitlines()))
    options = {"prompt": "Once", "max_tokens": 12, "temperature": 0, "logprobs": 3}
    [choice] = babbler.client.completions.create(model=adapter or "m", **options).choices
    assert choice.text == "".join(token["text"] for token in wanted)
    found = choice.logprobs
    assert found.token_logprobs == pytest.approx([t["log_probability"] for t in wanted], abs=1e-4)
    rows = zip(found.tokens, found.token_logprobs, found.top_logprobs, strict=True)
    for token, logprob, top in rows:
        assert len(top) == 3 and top[token] == logprob == max(top.values())


def test_log_probabilities_spell_the_reply(babbler):
    [choice] = babbler.chat("Hi", seed=3, max_tokens=40, logprobs=True, top_logprobs=20).choices
    tokens = choice.logprobs.content
    spelled = bytes(byte for token in tokens for byte in token.bytes)
    assert spelled.decode(errors="replace") == choice.message.content
    for token in tokens:
        likeliest = [top.logprob for top in token.top_logprobs]
        assert len(likeliest) == 20 and likeliest == sorted(likeliest, reverse=True)
        assert token.logprob <= likeliest[0] + 1e-5 and sum(map(math.exp, likeliest)) <= 1


def test_prompts_come_as_texts_or_ids_and_in_lists(babbler):
    def texts(prompt, **options):
        completion = babbler.client.completions.create(
            model="m", prompt=prompt, temperature=0, **options
        )
        return [choice.text for choice in completion.choices]

    [first], [second] = texts("!"), texts("Two")
    assert texts(["!", "Two"], n=2) == [first, first, second, second]
    assert texts([0]) == texts([[0]]) == [first]
    stream = babbler.lenient.completions.create(model="m", prompt="!", temperature=0, stream=True)
    assert "".join(chunk.choices[0].text for chunk in stream) == first


def test_content_may_come_in_parts_and_from_a_developer(babbler):
    def reply(role, content):
        messages = [{"role": role, "content": content}, *say("Hi")]
        options = {"model": "m", "max_tokens": 10, "temperature": 0}
        return babbler.client.chat.completions.create(messages=messages, **options).choices

    parts = [{"type": "text", "text": text} for text in ("Be", "brief.")]
    assert reply("developer", parts) == reply("system", "Be\nbrief.") != reply("system", "Go on.")


def test_a_later_turn_finds_the_chat_in_the_cache(babbler):
    messages = say("A long question. " * 20)
    create = babbler.client.chat.completions.create
    first = create(model="m", messages=messages, max_tokens=1).usage
    messages += [{"role": "assistant", "content": "Yes."}, *say("Why?")]
    cached = create(model="m", messages=messages, max_tokens=1).usage.prompt_tokens_details
    assert first.prompt_tokens_details.cached_tokens < 10
    assert cached.cached_tokens == first.prompt_tokens


def test_embeddings_are_those_of_the_command(babbler, models):
    texts = [f"Text {number}" for number in range(100)]
    lines = weft("embed", models / "encoder", *(f"--text={text}" for text in texts)).stdout
    wanted = [json.loads(line)["embedding"] for line in lines.splitlines()]
    name = str(models / "encoder")
    for options in [{}, {"encoding_format": "float"}]:
        found = babbler.lenient.embeddings.create(model=name, input=texts, **options)
        np.testing.assert_allclose([item.embedding for item in found.data], wanted, atol=1e-5)
        assert found.usage.prompt_tokens == sum(len(text) + 2 for text in texts)
    with pytest.raises(openai.BadRequestError, match="context length of 32"):
        babbler.lenient.embeddings.create(model=name, input="x" * 31)


def test_an_encoder_is_served_alone(models):
    with serve(models / "encoder") as server:
        found = server.client.embeddings.create(model="m", input="Hi", encoding_format="float")
        assert len(found.data[0].embedding) == 64
        with pytest.raises(openai.NotFoundError, match="no language model"):
            server.chat("Hi")


IMAGE = [{"type": "image_url", "image_url": {"url": "cat.png"}}]


@pytest.mark.parametrize(
    "fields, param, words",
    [
        ({"messages": []}, "messages", "at least one"),
        ({"messages": ["Hi"]}, "messages", "no role"),
        ({"messages": say(IMAGE)}, "messages", "not text"),
        ({"messages": say("x" * 2048)}, None, "maximum context length of 2048"),
        ({"max_tokens": 2040}, None, "maximum context length of 2048"),
        ({"max_tokens": 0}, "max_tokens", "from 1 to 2048"),
        ({"temperature": "hot"}, "temperature", "a number from 0 to 2"),
        ({"n": 129}, "n", "from 1 to 128"),
        ({"stop": [""]}, "stop", "1 to 256 bytes"),
        ({"stream": 1}, "stream", "true or false"),
        ({"top_logprobs": 1}, "top_logprobs", "needs"),
        ({"logit_bias": {"1": 5}}, "logit_bias", "not supported"),
        ({"temprature": 0}, "temprature", "not supported"),
        ({"response_format": {"type": "json_object"}, "stop": "}"}, "stop", "JSON"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(babbler, fields, param, words):
    with pytest.raises(openai.BadRequestError, match=words) as refusal:
        babbler.chat("Hi", extra_body=fields)
    assert (refusal.value.param, refusal.value.type) == (param, "invalid_request_error")


def test_fields_that_ask_for_nothing_are_taken(actor):
    fields = {"logit_bias": {}, "user": "ada", "tools": [], "stop": None, "store": False}
    assert actor.chat("<greet>", extra_body=fields).choices[0].finish_reason == "stop"


def test_a_model_is_never_a_path(babbler, models):
    with pytest.raises(openai.NotFoundError) as refusal:
        babbler.chat("Hi", model=str(models / "actor"))
    assert refusal.value.code == "model_not_found"


@pytest.mark.parametrize(
    "path, body, status",
    [
        (CHAT, b"{", 400),
        (CHAT, b"[]", 400),
        (CHAT, b"", 400),
        (CHAT, b'{"messages": "\xff"}', 400),
        (CHAT, None, 405),
        ("/v1/completions", b'{"prompt": [261]}', 400),
        ("/v1/completions", b"{}", 400),
        ("/v1/%ff", None, 404),
        ("/config.json", None, 404),
    ],
)
def test_every_refusal_has_the_same_form(babbler, path, body, status):
    response = babbler.fetch(path, body)
    assert response.status == status
    assert set(json.loads(response.body)["error"]) == {"message", "type", "param", "code"}


def test_metrics_count_the_work(actor):
    names = ["generated_tokens_total", "time_to_first_token_seconds_count"]
    before = [actor.metric(name) for name in names]
    actor.chat("<greet>", n=2)
    assert [actor.metric(name) - old for name, old in zip(names, before, strict=True)] == [10, 2]
    assert json.loads(actor.fetch("/health").body) == {"status": "ok"}

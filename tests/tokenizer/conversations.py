"""Conversations for templates to render, and a tokenizer that can spell any of them."""

import json

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SYSTEM = {"role": "system", "content": "Be brief.\nSay “no” if unsure. "}
CHAT = [
    {"role": "user", "content": "  What's a <b>loom</b> & a 布? 🧵"},
    {"role": "assistant", "content": 'It "weaves".\n'},
    {"role": "user", "content": "And the\twarp?\\"},
    {"role": "assistant", "content": "Threads, lengthwise."},
]
ARGUMENTS = {"city": "Zürich", "days": 3, "margin": 0.25, "exact": True, "tags": ["a", None]}
CALL = {
    "id": "call00001",
    "type": "function",
    "function": {"name": "weather", "arguments": ARGUMENTS},
}
CALLS = [
    {"role": "user", "content": "Is it cold?"},
    {"role": "assistant", "content": "Let me see.", "tool_calls": [CALL]},
    {"role": "tool", "name": "weather", "tool_call_id": "call00001", "content": '{"degrees": -2}'},
    {"role": "assistant", "content": "Yes.", "reasoning_content": "Below zero."},
    {"role": "user", "content": "Thanks"},
]
PROPERTIES = {
    "city": {"type": "string", "description": "A city's name", "enum": ["Zürich", "Åre"]},
    "days": {"type": "integer", "description": "How far ahead", "default": 1},
    "tags": {"type": "array", "description": "Any <words>", "items": {"type": "string"}},
}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "weather",
            "description": "Gives the forecast.",
            "parameters": {"type": "object", "properties": PROPERTIES, "required": ["city"]},
        },
    }
]


def save(peer, folder, config):
    path = folder / "tokenizer.json"
    peer.save(str(path))
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return path


def byte_tokenizer(folder, specials, config):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    peer = Tokenizer(models.BPE({letter: id for id, letter in enumerate(alphabet)}, []))
    peer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    peer.decoder = decoders.ByteLevel()
    peer.add_special_tokens(list(dict.fromkeys(["<s>", "</s>", *specials])))
    return peer, save(peer, folder, config)


def replies_of(peer, answer):
    ids, bounds = answer["ids"], answer["bounds"]
    spans = zip(bounds[1::3], bounds[2::3], strict=True)
    return [peer.decode(ids[start:end], skip_special_tokens=False) for start, end in spans]

"""Each shape of tokenizer beside Hugging Face's `tokenizers`."""

import json

import pytest
from asking import RefusedError, ask
from shapes import SHAPES, expected, make_case, mistral, phi3


@pytest.mark.parametrize("name", SHAPES)
def test_ids_and_decoded_text_are_those_of_tokenizers(name, tmp_path):
    peer, path, texts = make_case(name, tmp_path, 10_000)
    answers = ask(path, texts)
    for text, answer, ids, decoded in zip(texts, answers, *expected(peer, texts), strict=True):
        assert (answer.get("markup"), answer.get("decoded")) == (ids, decoded), ascii(text)

    added = peer.get_added_tokens_decoder()
    special = {id: token.content for id, token in added.items() if token.special}
    unknown = {peer.token_to_id(name) for name in ("<unk>", "[UNK]")}
    for text, answer in zip(texts[:1000], answers, strict=False):
        assert not (special.keys() - unknown) & set(answer["plain"]), ascii(text)
        if not any(spelling in text for spelling in special.values()):
            assert answer["plain"] == answer["markup"], ascii(text)
            assert answer["sequence"] == peer.encode(text).ids, ascii(text)


@pytest.mark.parametrize("make", [mistral, phi3])
def test_a_text_in_two_parts_gets_one_space_before_it(make, tmp_path):
    peer, path = make(), str(tmp_path / "made.json")
    peer.save(path)
    first, second = ask(path, ["the thread", "\nweaves"])
    whole = peer.encode("the thread\nweaves", add_special_tokens=False).ids
    assert peer.decode(first["plain"] + second["more"]) == peer.decode(whole)
    assert peer.decode(first["plain"] + second["plain"]) != peer.decode(whole)


def changed(tmp_path, part, value):
    document = json.loads(mistral().to_str())
    document[part] = {**document[part], **value} if part == "model" else value
    path = tmp_path / "changed.json"
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize(
    "part, value, words",
    [
        ("model", {"type": "WordLevel"}, "WordLevel"),
        ("model", {"dropout": 0.1}, "dropout"),
        ("model", {"end_of_word_suffix": "</w>"}, "end_of_word_suffix"),
        ("normalizer", {"type": "ByteLevel"}, '"normalizer" of type ByteLevel'),
        ("normalizer", {"type": "Precompiled", "precompiled_charsmap": "?"}, "base64"),
        ("pre_tokenizer", {"type": "UnicodeScripts"}, "UnicodeScripts"),
        ("pre_tokenizer", {"type": "Punctuation", "behavior": "Other"}, "behavior"),
        ("pre_tokenizer", {"type": "Metaspace", "replacement": ""}, "replacement"),
        ("post_processor", {"type": "BertProcessing"}, "BertProcessing"),
        ("decoder", {"type": "CTC"}, "CTC"),
    ],
)
def test_a_part_that_weft_lacks_is_refused_by_name(part, value, words, tmp_path):
    with pytest.raises(RefusedError, match=words):
        ask(changed(tmp_path, part, value), [])


def test_normalizing_is_bounded(tmp_path):
    grow = {"type": "Replace", "pattern": {"String": "a"}, "content": "a" * 10}
    path = changed(tmp_path, "normalizer", {"type": "Sequence", "normalizers": [grow] * 30})
    assert "64 times as long" in ask(path, ["a"])[0]["error"]
    path = changed(tmp_path, "normalizer", {"type": "NFC"})
    assert "combining marks" in ask(path, ["a" + "\u0301\u0323" * 500_000])[0]["error"]

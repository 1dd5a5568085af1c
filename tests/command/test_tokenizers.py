"""Weft's tokenizers beside Hugging Face's. The published ones come from the hub."""

import json
import random
from collections import Counter
from itertools import pairwise

import pytest
from huggingface_hub import hf_hub_download
from support import ROOT, assert_one_line, make_text, weft
from tokenizers import Regex, Tokenizer, pre_tokenizers, processors

END = "<|endoftext|>"
GPT2 = "openai-community/gpt2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
VARIED = [
    "Hello, world! I'm sure they'll say it's DON'T, not don't.",
    "👩‍👩‍👧‍👦 🇯🇵🧵👍🏽 ❤️ emoji😀between",
    "日本語のテキスト、中文文本。한국어 텍스트\u3000全角",
    "   leading,  two,   three and trailing    ",
    "a\n\n\n  b \n\tc\t\t\n",
    "Привет γειά مرحبا שלום नमस्ते สวัสดี e\u0301 é",
    "12345 3.14159 1,000,000 ½ Ⅷ ٣٤ x² 2nd",
    "a\u00a0\u00a0b \u0085\u0085c \u180e\u180e d \ufeff e\u2028\u2029f\u200b\x0b\x0c\x1c g",
    f"say {END} or <|im_start|>user or <|assistant|> as text",
    "a" * 5000 + " " * 5000 + "=" * 5000,
    (ROOT / "src/tokenizer/models/bpe.c").read_text(),
]
CHANCE = random.Random(0)
LETTERS = "".join(VARIED[:9])
TEXTS = VARIED + ["".join(CHANCE.choices(LETTERS, k=60)) for _ in range(300)]


def published(name):
    return hf_hub_download(name, "tokenizer.json")


def save_records(folder, records):
    path = folder / "data.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def ids_of(data, tokenizer):
    return list(map(int, weft("tokenize", data, "--tokenizer", tokenizer, "--ids").stdout.split()))


def assert_agreement(path, folder):
    peer = Tokenizer.from_file(str(path))
    peer.encode_special_tokens = True  # so that their spellings stay text
    end = peer.token_to_id(END)
    expected = [id for text in TEXTS for id in [*peer.encode(text).ids, end]]
    data = save_records(folder, TEXTS)
    assert ids_of(data, path) == expected
    spelled = weft("tokenize", data, "--tokenizer", path, "--text").stdout
    assert spelled == peer.decode(expected, skip_special_tokens=False)


@pytest.mark.parametrize("name", [GPT2, SMOLLM])
def test_published_tokenizers_give_the_same_ids(name, tmp_path):
    assert_agreement(published(name), tmp_path)


def test_the_other_stages_give_the_same_ids(tmp_path):
    """The parts that Llama 3's file has, on GPT-2's vocabulary."""
    peer = Tokenizer.from_file(published(GPT2))
    pattern = Regex(r"(?i:'s|'t)|[^\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|\s*\n+|\s+(?!\S)")
    peer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Digits(individual_digits=False),
            pre_tokenizers.Split(pattern, "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    peer.model.ignore_merges = True
    peer.add_tokens(["emoji😀", "   ", "    "])
    peer.add_special_tokens(["<s>"])
    start = [("<s>", peer.token_to_id("<s>"))]
    template = processors.TemplateProcessing(single="<s> $A", special_tokens=start)
    peer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    peer.save(str(tmp_path / "tokenizer.json"))
    assert_agreement(tmp_path / "tokenizer.json", tmp_path)


@pytest.mark.parametrize("kind", ["characters", "bpe"])
def test_hugging_face_loads_what_weft_learns(kind, tmp_path):
    data, path = save_records(tmp_path, TEXTS), tmp_path / "tokenizer.json"
    weft("tokenize", data, "--tokenizer", kind, "--out", path)
    assert ids_of(data, kind) == ids_of(data, path)
    assert_agreement(path, tmp_path)
    assert_one_line(weft("tokenize", data, "--out", path, status=1), "--overwrite")


def merged(word, pair):
    result = []
    for token in word:
        if result and (result[-1], token) == pair:
            result[-1] += token
        else:
            result.append(token)
    return result


def test_each_merge_is_of_a_most_frequent_pair(tmp_path):
    chance = random.Random(1)
    text = make_text(20) + "".join(chance.choices("aaab ", k=1500))
    path = tmp_path / "tokenizer.json"
    weft("tokenize", save_records(tmp_path, [text]), "--tokenizer=bpe", "--out", path)
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words = [list(word) for word, _ in splitter.pre_tokenize_str(text)]
    for pair in map(tuple, json.loads(path.read_text())["model"]["merges"]):
        counts = Counter(found for word in words for found in pairwise(word))
        assert counts[pair] == max(counts.values()) > 1
        words = [merged(word, pair) for word in words]
    assert max(Counter(found for word in words for found in pairwise(word)).values()) == 1


def test_conversations_follow_chatml_where_the_tokenizer_has_it(tmp_path):
    turns = [("system", "Be brief."), ("user", "\n 你好"), ("assistant", "Hello 🧵")]
    data = save_records(tmp_path, [[{"role": role, "content": text} for role, text in turns]])
    markup = "".join(f"<|im_start|>{role}\n{text}<|im_end|>\n" for role, text in turns) + END
    path = published(SMOLLM)
    assert ids_of(data, path) == Tokenizer.from_file(path).encode(markup).ids
    plain = "".join(f"{role.title()}:\n{text}{END}" for role, text in turns) + END
    assert ids_of(data, published(GPT2)) == Tokenizer.from_file(published(GPT2)).encode(plain).ids
    letters = tmp_path / "letters.json"
    weft("tokenize", __file__, "--out", letters)
    refused = weft("tokenize", data, "--tokenizer", letters, status=1)
    assert_one_line(refused, "line 1", "no tokens for conversations")


def test_a_byte_that_the_vocabulary_lacks_is_not_dropped(tmp_path):
    data = save_records(tmp_path, ["fine", "a\x04b"])
    done = weft("tokenize", data, "--tokenizer", published(SMOLLM), status=1)
    assert_one_line(done, "line 2", "U+0004")


@pytest.mark.parametrize(
    "old, new, words",
    [
        ('"type": "BPE"', '"type": "WordLevel"', "of type WordLevel"),
        ('"merges": [', '"merges": ["no such",', "merge 1 "),
        ('"merges": [', '"merges": [7,', "merge 1 "),
        ('"a": 97', '"a": 98', "no id of its own"),
    ],
)
def test_a_part_that_would_change_the_ids_is_refused(old, new, words, text, tmp_path):
    path = tmp_path / "tokenizer.json"
    weft("tokenize", text, "--tokenizer=bpe", "--out", path)
    path.write_text(path.read_text().replace(old, new, 1))
    assert_one_line(weft("tokenize", text, "--tokenizer", path, status=1), str(path), words)

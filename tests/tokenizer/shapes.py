"""Tokenizers of the shapes that published models have, made with `tokenizers`, and texts for them.

Run as a program, it writes each with its texts' ids into a folder, for the npm package's tests.
"""

import functools
import json
import random
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

# `tokenizers` has the tables of Unicode 9, so no character here is newer.
WORDS = """
    the loom weaves Thread WARP don't I'm THEY'LL it's do not n't 's naïve Ångström façade Straße
    İstanbul ǅ ΟΔΥΣΣΕΥΣ γειά Привет ЁЖИК مرحبا بِسْمِ שָׁלוֹם नमस्ते क़िला বাংলা தமிழ் สวัสดี น้ำ ქართული Հայ አማርኛ
    日本語 テキスト ｶﾞｷﾞ が 中文 𠮷 﨑 한국어 각 Ｆｕｌｌ ﬁne ㍿ ﷺ ™ ½ x² Ⅷ ٣٤ 7 42 12345 3.14
    👩‍👩‍👧 🇯🇵 👍🏽 ❤️ 😀 ©‍❤ 1️⃣ . , ! ? ' " - _ ... $ + ^ ` | « » 。 、 ## ▁ ▁▁ <0x41> < > </
""".split()
MARKS = "\u0300\u0301\u0308\u0323\u0327\u0334\u0345\u093c\u093e\u3099\ufe0f\u200d"
SPACES = [" "] * 24 + ["", "  ", "    ", " " * 17, "\n", "\n\n", "\r\n", "\t", " \n ", "\u00a0"]
ODD = "\0\x01\x0b\x1c\x7f\x85\xad\u1680\u180e\u2003\u200b\u2028\u3000\ue000\ufeff\ufffd\u1100\u1161"
BLOCKS = [(0x21, 0x24F), (0x391, 0x3A1), (0x400, 0x4FF), (0x621, 0x655), (0x905, 0x94D)]
BLOCKS += [(0x1E00, 0x1EFF), (0x2010, 0x205E), (0x3041, 0x3096), (0x4E00, 0x9FA5), (0xAC00, 0xD7A3)]
BLOCKS += [(0xFF01, 0xFF9F), (0x1F600, 0x1F64F)]


def make_texts(count, added=(), seed=0):
    chance = random.Random(seed)

    def piece():
        kind = chance.random()
        if kind < 0.6:
            return chance.choice(WORDS)
        if kind < 0.8:
            block = chance.choice(BLOCKS)
            return "".join(chr(chance.randint(*block)) for _ in range(chance.randint(1, 4)))
        if kind < 0.88:
            return chance.choice("aeoAかน") + "".join(chance.choices(MARKS, k=chance.randint(1, 3)))
        return chance.choice(added if added and kind < 0.95 else ODD)

    def text():
        parts = [chance.choice(SPACES) + piece() for _ in range(chance.randint(0, 7))]
        return "".join(parts)[chance.random() < 0.7 :] + chance.choice(["", "", "", " ", "\n "])

    return [text() for _ in range(count)] + ["a" * 101, "=" * 3000 + " " * 3000 + "ab" * 1500]


def published(name):
    return Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))


@functools.cache
def learned_pieces():
    """A vocabulary that lacks most characters, so that the fallbacks are used."""
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.Metaspace()
    alphabet = sorted(set("".join(WORDS[:60]) + "▁\n"))
    trainer = trainers.BpeTrainer(
        vocab_size=900, initial_alphabet=alphabet, limit_alphabet=len(alphabet), show_progress=False
    )
    learner.train_from_iterator(make_texts(500, seed=1)[:500], trainer)
    model = json.loads(learner.to_str())["model"]
    merges = [("▁", "▁"), ("▁▁", "▁▁"), *map(tuple, model["merges"])]
    return list(dict.fromkeys([*model["vocab"], "▁▁", "▁▁▁▁"])), list(dict.fromkeys(merges))


def sentencepiece(specials, fallback=True, **options):
    names, merges = learned_pieces()
    bytes_ = [f"<0x{byte:02X}>" for byte in range(256)] if fallback else []
    vocabulary = {name: id for id, name in enumerate(dict.fromkeys([*specials, *bytes_, *names]))}
    options = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": fallback, **options}
    made = Tokenizer(models.BPE(vocabulary, merges, **options))
    made.add_special_tokens(specials)
    made.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", left=1),
        ]
    )
    made.post_processor = processors.TemplateProcessing(
        single=f"{specials[1]} $A", special_tokens=[(specials[1], 1)]
    )
    return made


def mistral():
    made = sentencepiece(["<unk>", "<s>", "</s>", "[INST]", "[/INST]"])
    made.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    return made


def phi3():
    """Llama 2's normalizer, and added tokens with each of the flags."""
    made = sentencepiece(["<unk>", "<s>"])
    made.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    roles = ["</s>", "<|system|>", "<|user|>", "<|assistant|>", "<|end|>"]
    made.add_special_tokens([AddedToken(role, rstrip=True) for role in roles])
    made.add_special_tokens([AddedToken("<mask>", lstrip=True), AddedToken("<n>", normalized=True)])
    made.add_tokens([AddedToken("loom", single_word=True, normalized=False), "WARP"])
    return made


def gemma():
    made = sentencepiece(["<unk>", "<bos>", "<eos>", "<start_of_turn>", "<end_of_turn>"])
    made.normalizer = normalizers.Replace(" ", "▁")
    made.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    made.add_tokens([AddedToken(text, normalized=False) for text in ["\n", "\n\n", "▁▁", "<td>"]])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    made.decoder = decoders.Sequence(steps)
    return made


def byte_level(pattern, specials, **split):
    made = published("openai-community/gpt2")
    made.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(pattern), **{"behavior": "isolated", **split}),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    made.add_special_tokens(specials)
    return made


def word_pattern(digits):
    return (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}" + digits + "|"
        r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )


def qwen():
    made = byte_level(word_pattern(""), ["<|im_start|>", "<|im_end|>"])
    made.normalizer = normalizers.NFC()
    made.add_tokens([AddedToken(text, normalized=False) for text in ["<think>", "</think>"]])
    return made


def olmo():
    """Also Llama 3's `ignore_merges`."""
    made = byte_level(word_pattern("{1,3}"), ["<|pad|>"], behavior="removed", invert=True)
    made.model.ignore_merges = True
    return made


def prefix_space():
    made = published("FacebookAI/roberta-base")
    made.normalizer = normalizers.NFKC()
    steps = [pre_tokenizers.Digits(), pre_tokenizers.ByteLevel(add_prefix_space=True)]
    made.pre_tokenizer = pre_tokenizers.Sequence(steps)
    return made


def other_stages():
    made = sentencepiece(["<unk>", "<s>"], fallback=False, fuse_unk=False)
    made.normalizer = normalizers.Sequence(
        [
            normalizers.Nmt(),
            normalizers.NFKD(),
            normalizers.StripAccents(),
            normalizers.Lowercase(),
            normalizers.Replace(Regex(" {2,}"), " "),
            normalizers.Strip(),
        ]
    )
    made.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Punctuation("contiguous"),
            pre_tokenizers.Split("e", "merged_with_next"),
            pre_tokenizers.Split("o", "merged_with_previous"),
            pre_tokenizers.Whitespace(),
        ]
    )
    made.decoder = None
    return made


def unigram_with_bytes():
    chance = random.Random(2)
    names = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256)), *learned_pieces()[0]]
    scored = [(name, -chance.randint(8, 200) / 8) for name in dict.fromkeys(names)]
    made = Tokenizer(models.Unigram(scored, 0, byte_fallback=True))
    made.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
    made.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback()])
    return made


MADE = [mistral, phi3, gemma, qwen, olmo, prefix_space, other_stages, unigram_with_bytes]
PUBLISHED = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
]
SHAPES = {make.__name__: make for make in MADE}
SHAPES |= {name.split("/")[1]: functools.partial(published, name) for name in PUBLISHED}


def make_case(name, folder, count):
    """Gives a tokenizer, its file, and texts with its added tokens among them."""
    peer, path = SHAPES[name](), folder / f"{name}.json"
    if source := next((model for model in PUBLISHED if model.endswith("/" + name)), None):
        path.write_bytes(Path(hf_hub_download(source, "tokenizer.json")).read_bytes())
    else:
        peer.save(str(path))
    peer.no_padding()
    peer.no_truncation()
    added = [token.content for _, token in sorted(peer.get_added_tokens_decoder().items())]
    return peer, path, make_texts(count, added)


def expected(peer, texts):
    ids = [found.ids for found in peer.encode_batch(texts, add_special_tokens=False)]
    return ids, peer.decode_batch(ids, skip_special_tokens=False)


if __name__ == "__main__":
    for shape in SHAPES:
        tokenizer, file, strings = make_case(shape, Path(sys.argv[1]), int(sys.argv[2]))
        cases = list(zip(strings, *expected(tokenizer, strings), strict=True))
        file.with_suffix(".cases").write_text(json.dumps(cases))

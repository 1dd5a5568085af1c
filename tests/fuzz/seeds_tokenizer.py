"""Small tokenizers with each part that Weft reads, and with the tokens of each form of chat."""

import json
from pathlib import Path

TEXT = "user\nas sent 12é<|end|>a  a"
LETTERS = sorted(set("UASuserassistantsystem:12<|end|>"))
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
SPLIT = {"type": "Split", "pattern": {"Regex": r"(?i:a|s)+|\s+(?!\S)"}, "behavior": "Isolated"}
STAGES = [SPLIT, {"type": "Digits", "individual_digits": True}, BYTE_LEVEL | {"use_regex": False}]
TEMPLATE = {
    "type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}],
}


def write(name, specials, merges=None, parts=None, **model):
    if merges is None:
        names = [*LETTERS, " ", "\n", "é"]
    else:
        names = [*LETTERS, "Ġ", "Ċ", "Ã", "©", *("".join(m).replace(" ", "") for m in merges)]
    vocabulary = {name: index for index, name in enumerate([*names, specials[0]])}
    added = [
        {"id": len(names) + index, "content": content, "special": content.startswith("<")}
        for index, content in enumerate(specials)
    ]
    tokenizer = {
        "added_tokens": added,
        "pre_tokenizer": None if merges is None else BYTE_LEVEL,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges or []} | model,
    }
    text = json.dumps(tokenizer | (parts or {}), separators=(",", ":"), ensure_ascii=False)
    Path(name).write_bytes(f"{text}\0{TEXT}".encode())


write("characters", ["<|user|>", "<|assistant|>", "<|system|>", "<|end|>", "<|endoftext|>"])
write("plain", ["<|endoftext|>", "  "], ["a s", "Ġ s", "e n", "Ã ©", "Ġs en"])
write("chatml", ["<|im_start|>", "<|im_end|>", "sent"], [["e", "r"], ["er", "Ċ"], ["1", "2"]])
write(
    "headers",
    ["<s>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>", "</s>"],
    [["Ċ", "Ċ"], ["a", "s"]],
    {
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": STAGES},
        "post_processor": {"type": "Sequence", "processors": [BYTE_LEVEL, TEMPLATE]},
    },
    ignore_merges=True,
)
METASPACE = {"type": "Metaspace", "replacement": "e", "prepend_scheme": "first"}
REPLACE = {"type": "Replace", "pattern": {"String": "a"}, "content": " "}
STRIP = {"type": "Strip", "content": " ", "start": 1, "stop": 0, "strip_left": True}
TABLE = {"type": "Precompiled", "precompiled_charsmap": "DAAAAACAAQBhDQAAAAAAgHMA"}
write(
    "sentencepiece",
    ["<unk>", "</s>"],
    parts={
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"}, TABLE, STRIP]},
        "pre_tokenizer": METASPACE,
        "decoder": {
            "type": "Sequence",
            "decoders": [REPLACE, {"type": "ByteFallback"}, {"type": "Fuse"}, STRIP],
        },
    },
    unk_token="<unk>",
    byte_fallback=True,
)
write(
    "wordpiece",
    ["<unk>"],
    parts={
        "normalizer": {"type": "BertNormalizer", "clean_text": True, "lowercase": True},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "decoder": {"type": "WordPiece", "cleanup": True},
    },
    type="WordPiece",
    unk_token="<unk>",
    continuing_subword_prefix="",
)
UNIGRAM = {"vocab": [["?", 0], ["a", -1], ["as", -1.5], ["e", -2]], "unk_id": 0}
Path("unigram").write_text(json.dumps({"model": UNIGRAM, "decoder": METASPACE}) + f"\0{TEXT}")
Path("learned").write_bytes(f"\0{TEXT * 3} aaaaaaa 布布🧵".encode())

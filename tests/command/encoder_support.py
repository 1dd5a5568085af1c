"""Small random encoders, and their embeddings in Transformers."""

import json

import tokenizers
import torch
import transformers
from support import make_text

SIZES = {
    "vocab_size": 64,
    "hidden_size": 32,
    "intermediate_size": 40,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 162,
    "initializer_range": 0.3,
    "layer_norm_eps": 1e-3,
}
MODULES = [("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize")]


def make_encoder(folder, kind, saved_as=transformers.AutoModel, **sizes):
    learned = tokenizers.BertWordPieceTokenizer(lowercase=True)
    special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
    learned.train_from_iterator([make_text()], SIZES["vocab_size"], special_tokens=special)
    learned.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES | sizes, pad_token_id=1)
    model = saved_as.from_config(config)
    for vector in (p for p in model.parameters() if p.dim() == 1):
        vector.data += 0.2 * torch.randn_like(vector)
    model.save_pretrained(folder)
    learned.save(str(folder / "tokenizer.json"))
    return folder


def describe(folder, pooling, normalize=False, **settings):
    """Adds the files of Sentence Transformers."""
    modules = [
        {"path": path, "type": f"sentence_transformers.models.{name}"}
        for path, name in MODULES[: 2 + normalize]
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    (folder / "sentence_bert_config.json").write_text(json.dumps(settings))


@torch.no_grad()
def token_vectors(folder, texts, context):
    """For each text, [tokens, width]."""
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(context)
    return [model(torch.tensor([tokenizer.encode(text).ids]))[0][0] for text in texts]

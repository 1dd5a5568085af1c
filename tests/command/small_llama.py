"""A small Llama with a tokenizer of bytes, as Transformers saves one."""

import json

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CHATML = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]  # from 256 on
END_OF_TEXT, IM_END = 256, 258
CONTEXT = 64


def save_llama(folder, specials=CHATML, named=None, dtype=torch.float32, **settings):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(specials)
    named = {"eos_token": specials[0]} if named is None else named
    transformers.PreTrainedTokenizerFast(tokenizer_object=core, **named).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    sizes |= {"num_hidden_layers": 1, "max_position_embeddings": CONTEXT}
    ids = {"vocab_size": 256 + len(specials), "bos_token_id": None, "eos_token_id": 256}
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes | ids | settings))
    model.to(dtype).save_pretrained(folder)
    return folder


def read_json(path):
    return json.loads(path.read_text())


def write_json(path, value):
    path.write_text(json.dumps(value))

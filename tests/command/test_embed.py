"""Sentence embeddings against Transformers."""

import json
import shutil

import numpy
import pytest
import torch
import transformers
from encoder_support import describe, make_encoder, token_vectors
from support import assert_one_line, make_text, needed_mib, weft

TEXTS = ["Warp and weft", make_text(40).replace("\n", " "), "a café 布", "loom"]
POOLINGS = {
    "mean": lambda x: x.mean(0),
    "cls": lambda x: x[0],
    "max": lambda x: x.amax(0),
    "mean_sqrt_len_tokens": lambda x: x.sum(0) / len(x) ** 0.5,
    "weightedmean": lambda x: sum((i + 1) * v for i, v in enumerate(x)) / sum(range(len(x) + 1)),
    "lasttoken": lambda x: x[-1],
}


@pytest.fixture(scope="module")
def original_bert(tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("bert"), "bert")


@pytest.fixture
def bert(original_bert, tmp_path):
    return shutil.copytree(original_bert, tmp_path / "bert")


def lines_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_embeds(folder, expected, *flags):
    done = weft("embed", folder, *(f"--text={text}" for text in TEXTS), *flags)
    assert [line["text"] for line in lines_of(done)] == TEXTS
    found = torch.tensor([line["embedding"] for line in lines_of(done)])
    assert (found - torch.stack(expected)).abs().max() < 1e-4
    return done


@pytest.mark.parametrize("kind, context", [("bert", 162), ("roberta", 160), ("mpnet", 160)])
def test_a_plain_encoder_with_a_head_gives_the_mean(kind, context, tmp_path):
    folder = make_encoder(tmp_path, kind, transformers.AutoModelForMaskedLM)
    done = assert_embeds(folder, [x.mean(0) for x in token_vectors(folder, TEXTS, context)])
    assert f"cut to the model's {context} tokens: 1 of 4" in done.stderr


@pytest.mark.parametrize("mode", POOLINGS)
def test_the_stated_pooling_and_length_are_followed(bert, mode):
    describe(bert, {"pooling_mode": mode}, max_seq_length=24)
    assert_embeds(bert, [POOLINGS[mode](x) for x in token_vectors(bert, TEXTS, 24)])


def test_older_files_normalizing_and_small_batches(bert):
    flags = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    describe(bert, flags, normalize=True, max_seq_length=24, do_lower_case=True)
    expected = [x[0] / x[0].norm() for x in token_vectors(bert, TEXTS, 24)]
    assert_embeds(bert, expected, "--batch=3")


def test_files_give_a_text_for_each_line_or_record(bert, tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffwarp\r\n\r\n \r\nweft loom".encode("utf-16-le"))
    (tmp_path / "b.csv").write_text('id,text\n1,"knot,\nthread"\n')
    files = [tmp_path / "a.txt", tmp_path / "b.csv"]
    lines = lines_of(weft("embed", bert, *files))
    assert [line["text"] for line in lines] == ["warp", "weft loom", "knot,\nthread"]
    weft("embed", bert, *files, "--out", tmp_path / "out.npy")
    printed = numpy.float32([line["embedding"] for line in lines])
    assert numpy.array_equal(numpy.load(tmp_path / "out.npy"), printed)
    again = ["embed", bert, *files, "--out", tmp_path / "out.npy"]
    assert_one_line(weft(*again, status=1), "already exists", "--overwrite")
    weft(*again, "--overwrite")
    assert_one_line(weft("embed", bert, *files, "--out", files[0], status=1), "a.txt")


def test_a_row_with_no_text_keeps_its_place(bert, tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.jsonl"]
    files[0].write_text("id,text\n1,\n2,warp\n\n3,\n,\n")
    files[1].write_text('{"text": null}\n{"text": ""}\n{"text": "loom"}\n')
    lines = lines_of(weft("embed", bert, *files))
    assert [line["text"] for line in lines] == ["", "warp", "", "", "", "loom"]


@pytest.mark.parametrize(
    "name, change, words",
    [
        ("config.json", lambda x: x | {"model_type": "llama"}, '"llama"'),
        ("config.json", lambda x: x | {"position_embedding_type": "relative_key"}, "position_emb"),
        ("config.json", lambda x: x | {"num_attention_heads": 5}, "5 heads"),
        ("config.json", lambda x: x | {"num_hidden_layers": 3}, "encoder.layer.2."),
        ("modules.json", lambda x: [*x, {"type": "models.Dense"}], "models.Dense"),
        ("1_Pooling/config.json", lambda _: {"pooling_mode": ["cls", "max"]}, "several poolings"),
        ("tokenizer.json", lambda x: x | {"normalizer": None}, "do_lower_case"),
    ],
)
def test_what_cannot_be_followed_is_refused(bert, name, change, words):
    describe(bert, {}, do_lower_case=True)
    (bert / name).write_text(json.dumps(change(json.loads((bert / name).read_text()))))
    assert_one_line(weft("embed", bert, "--text=a", status=1), words)


def test_weights_past_the_budget_are_refused_with_their_whole_size(tmp_path):
    make_encoder(tmp_path, "bert", intermediate_size=2**14)
    size = (tmp_path / "model.safetensors").stat().st_size / 2**20
    refusal = weft("embed", tmp_path, "--text=a", "--memory=1", status=1)
    assert_one_line(refusal, "budget is 1.0 MiB and 0.0 MiB are in use")
    assert needed_mib(refusal) == pytest.approx(size, abs=0.1)

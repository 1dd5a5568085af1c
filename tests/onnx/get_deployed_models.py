"""Puts the models of deployed_models.py in a folder. Usage: get_deployed_models.py FOLDER MINILM

Some are downloaded. The others are made with ONNX Runtime's own tools, or PyTorch's exporter.
"""

import logging
import runpy
import shutil
import subprocess
import sys
import tempfile
import warnings
import zipfile
from itertools import pairwise
from pathlib import Path
from unittest import mock

import torch
import transformers
from huggingface_hub import hf_hub_download, snapshot_download
from torch import nn

PIP = [sys.executable, "-m", "pip", "-q"]
ALONE = ["--no-deps", "--only-binary=:all:"]
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WEIGHTS = ["*.json", "*.txt", "model.safetensors"]


def download(folder, scratch):
    for name, repository, file in (
        ("minilm_int8.onnx", "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
        ("piper.onnx", "rhasspy/piper-voices", VOICE),
        ("piper.json", "rhasspy/piper-voices", f"{VOICE}.json"),
    ):
        shutil.move(hf_hub_download(repository, file, local_dir=scratch), folder / name)
    subprocess.run([*PIP, "download", *ALONE, "silero-vad==6.3"], cwd=scratch, check=True)
    with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
        for name, file in (("silero", "silero_vad"), ("silero_long", "silero_vad_16k_sequence")):
            (folder / f"{name}.onnx").write_bytes(wheel.read(f"silero_vad/data/{file}.onnx"))


def convert_minilm(source, folder):
    import onnx
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
    from onnxruntime.transformers.onnx_model import OnnxModel
    from onnxruntime.transformers.optimizer import optimize_model

    optimized = optimize_model(str(source), "bert", num_heads=12, hidden_size=384, opt_level=0)
    optimized.save_model_to_file(str(folder / "minilm_optimized.onnx"))
    halves = OnnxModel(onnx.load(source))
    halves.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    halves.save_model_to_file(str(folder / "minilm_f16.onnx"))
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=False)
    quantizer.process()
    quantizer.model.save_model_to_file(str(folder / "minilm_q4.onnx"))


def build_smollm2(tools, folder, scratch):
    """With accuracy_level 1, ONNX Runtime keeps the activations in f32, as Weft does."""
    source = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=WEIGHTS)
    builder = tools / "onnxruntime_genai/models/builder.py"
    flags = ["-i", source, "-o", folder / "smollm2", "-c", scratch / "cache", "-p", "int4"]
    flags += ["-e", "cpu", "--extra_options", "accuracy_level=1", "shared_embeddings=true"]
    sys.path.insert(0, str(builder.parent))
    with mock.patch("sys.argv", ["builder", *map(str, flags), "hf_token=false"]):
        runpy.run_path(str(builder), run_name="__main__")


def export(model, inputs, outputs, path, open_axes=None):
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.eval(),
            tuple(inputs.values()),
            path,
            dynamo=False,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=open_axes,
        )


def by_head(attention, x):
    return x.unflatten(-1, (attention.num_heads, attention.head_dim)).transpose(1, 2)


class WhisperEncoder(nn.Module):
    """Gives the keys and values of each layer's cross-attention."""

    def __init__(self, whisper):
        super().__init__()
        self.encoder = whisper.model.encoder
        self.crosses = nn.ModuleList(layer.encoder_attn for layer in whisper.model.decoder.layers)

    def forward(self, features):
        x = self.encoder(features).last_hidden_state
        return [by_head(own, part(x)) for own in self.crosses for part in (own.k_proj, own.v_proj)]


class WhisperDecoder(nn.Module):
    """One token, with a past that grows."""

    def __init__(self, whisper):
        super().__init__()
        self.decoder = whisper.model.decoder

    @staticmethod
    def attend(own, x, key, value):
        scores = by_head(own, own.q_proj(x) * own.scaling) @ key.transpose(2, 3)
        return own.out_proj((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))

    def forward(self, token, *caches):
        pasts, crosses, presents = caches[: len(caches) // 2], caches[len(caches) // 2 :], []
        x = self.decoder.embed_tokens(token) + self.decoder.embed_positions.weight[pasts[0].size(2)]
        for i, layer in enumerate(self.decoder.layers):
            own, y = layer.self_attn, layer.self_attn_layer_norm(x)
            for past, part in zip(pasts[2 * i :], (own.k_proj, own.v_proj), strict=False):
                presents.append(torch.cat([past, by_head(own, part(y))], 2))
            x = x + self.attend(own, y, *presents[-2:])
            y = layer.encoder_attn_layer_norm(x)
            x = x + self.attend(layer.encoder_attn, y, *crosses[2 * i : 2 * i + 2])
            x = x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
        return self.decoder.layer_norm(x) @ self.decoder.embed_tokens.weight.T, *presents


def export_whisper(folder):
    source = Path(snapshot_download("openai/whisper-tiny", allow_patterns=WEIGHTS))
    whisper = transformers.WhisperForConditionalGeneration.from_pretrained(source)
    whisper.set_attn_implementation("eager")
    shutil.copy(source / "tokenizer.json", folder / "whisper_tokenizer.json")
    names = {kind: [f"{kind}.{i}" for i in range(8)] for kind in ("past", "cross", "present")}
    features = {"features": torch.zeros(1, 80, 3000)}
    export(WhisperEncoder(whisper), features, names["cross"], folder / "whisper_encoder.onnx")
    inputs = {"token": torch.zeros(1, 1, dtype=torch.int64)}
    inputs |= {name: torch.zeros(1, 6, 2, 64) for name in names["past"]}
    inputs |= {name: torch.zeros(1, 6, 1500, 64) for name in names["cross"]}
    growing = {name: {2: name.split(".")[0]} for name in names["past"] + names["present"]}
    outputs = ["logits", *names["present"]]
    export(WhisperDecoder(whisper), inputs, outputs, folder / "whisper_decoder.onnx", growing)


class Suppression(torch.autograd.Function):
    @staticmethod
    def forward(_context, *_inputs):
        return torch.zeros(1, 3, dtype=torch.int64)

    @staticmethod
    def symbolic(graph, *inputs):
        return graph.op("NonMaxSuppression", *inputs, center_point_box_i=1)


class Detector(nn.Module):
    """One stage with random weights, which ends as exported detectors do: a threshold, and NMS."""

    def __init__(self):
        super().__init__()
        sizes = [3, 16, 32, 4 + 3]
        layers = [nn.Conv2d(a, b, 3, 2, 1) for a, b in pairwise(sizes)]
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight)
        self.layers = nn.Sequential(layers[0], nn.SiLU(), layers[1], nn.SiLU(), layers[2])

    def forward(self, image):
        cells = self.layers(image)[0].flatten(1).T.sigmoid()
        cells = cells[(cells[:, 4:].amax(1) > 0.7).nonzero()[:, 0]]
        boxes, scores = cells[:, :4], cells[:, 4:].T
        limits = torch.tensor([100]), torch.tensor([0.3]), torch.tensor([0.7])
        kept = Suppression.apply(boxes[None], scores[None], *limits)
        return boxes[kept[:, 2]], scores[kept[:, 1], kept[:, 2]], kept[:, 1]


def main():
    folder, minilm = Path(sys.argv[1]), Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    logging.disable(logging.INFO)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        tools = scratch / "tools"
        packages = ["onnx-ir==1.1.0", "onnxruntime-genai==0.18.0"]
        subprocess.run([*PIP, "install", *ALONE, "--target", tools, *packages], check=True)
        sys.path.append(str(tools))
        download(folder, scratch)
        convert_minilm(minilm, folder)
        export_whisper(folder)
        build_smollm2(tools, folder, scratch)
    torch.manual_seed(0)
    image, outputs = {"image": torch.randn(1, 3, 96, 96)}, ["boxes", "scores", "classes"]
    export(Detector(), image, outputs, folder / "detector.onnx", {"image": {3: "width"}})


if __name__ == "__main__":
    main()

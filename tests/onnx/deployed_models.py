"""Models as people deploy them, beside ONNX Runtime. get_deployed_models.py makes the files.

The voice speaks a sentence, in which silero-vad finds the speech and which Whisper writes down.
"""

import json
from contextlib import ExitStack, closing

import numpy as np
import pytest
from onnx_support import ROOT, open_on_onnx_runtime, run_on_onnx_runtime
from published_models import TOLERANCE, sentences
from sessions import Session
from tokenizers import Tokenizer

MODELS = ROOT / ".deps/onnx-deployed"
SENTENCE = "The weather is very nice today."
PHONEMES = "ðə wˈɛðɚɹ ɪz vˈɛɹi nˈaɪs tədˈeɪ."
RATE = 16000
WINDOW, CONTEXT = 512, 64  # samples, of silero-vad


@pytest.fixture
def both():
    """Opens a model in Weft, and in ONNX Runtime."""
    with ExitStack() as stack:

        def open_both(name, **options):
            path = MODELS / f"{name}.onnx"
            return stack.enter_context(closing(Session(path))), open_on_onnx_runtime(
                path, **options
            )

        yield open_both


def assert_agree(name, ours, theirs):
    assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in theirs]
    error = max(np.abs(a - b).max() / np.abs(b).max() for a, b in zip(ours, theirs, strict=True))
    print(f"\n{name}: the largest error is {error:.1e} of the largest value")
    assert error <= TOLERANCE


@pytest.mark.parametrize("form", ["f16", "int8", "q4", "optimized"])
def test_minilm(form, both):
    """ONNX Runtime's fusion of LayerNorm fails on the file in f16."""
    sessions = both(f"minilm_{form}", fuses=form != "f16")
    ours, theirs = (session.run(None, sentences()) for session in sessions)
    assert_agree(f"MiniLM, {form}", ours, theirs)


def complete(session, prompt, count, room=0):
    """Greedy tokens, and the logits of each. With `room`, the past and the mask have that length."""
    names = [f"past_key_values.{i}.{kind}" for kind in ("key", "value") for i in range(30)]
    pasts, tokens, logits = [np.zeros((1, 3, room, 64), "f4")] * len(names), list(prompt), []
    for _ in range(count):
        inputs = dict(zip(names, pasts, strict=True))
        inputs["input_ids"] = np.array([tokens[-1:] if logits else tokens])
        inputs["attention_mask"] = 1 * (np.arange(room or len(tokens)) < len(tokens))[None]
        scores, *pasts = session.run(None, inputs)
        logits.append(scores[0, -1])
        tokens.append(int(logits[-1].argmax()))
    return tokens, logits


def test_smollm2_in_4_bits(both):
    tokenizer = Tokenizer.from_file(str(MODELS / "smollm2/tokenizer.json"))
    prompt = tokenizer.encode("The capital of France is").ids
    sessions = both("smollm2/model")
    (tokens, logits), (their_tokens, their_logits) = (complete(s, prompt, 50) for s in sessions)
    assert tokens == their_tokens
    assert "Eiffel Tower" in tokenizer.decode(tokens)
    assert_agree("SmolLM2", logits, their_logits)
    share = sessions[0].peak_bytes() / (MODELS / "smollm2/model.onnx.data").stat().st_size
    print(f"SmolLM2: the device holds at most {share:.2f} times the file")
    assert share <= 1.2
    program = sessions[0].program()
    complete(sessions[0], prompt, 2)
    assert sessions[0].program() == program, "one plan serves the second token and the fiftieth"

    complete(sessions[0], prompt, 2, room=32)
    program = sessions[0].program()
    assert_agree(
        "a past of fixed length", complete(sessions[0], prompt, 20, room=32)[1], logits[:20]
    )
    assert sessions[0].program() == program


def phonemes():
    """With no noise, since the two runtimes draw different numbers."""
    ids = json.loads((MODELS / "piper.json").read_text())["phoneme_id_map"]
    spaced = [ids[sign][0] for sign in "_".join(f"^{PHONEMES}$")]
    scales = np.float32([0, 1, 0])
    return {"input": np.array([spaced]), "input_lengths": np.array([len(spaced)]), "scales": scales}


@pytest.fixture(scope="module")
def voice():
    return run_on_onnx_runtime(MODELS / "piper.onnx", phonemes())


@pytest.fixture(scope="module")
def speech(voice):
    """At 16 kHz, with half a second of silence on each side."""
    samples = voice[0].ravel()
    rate = json.loads((MODELS / "piper.json").read_text())["audio"]["sample_rate"]
    count = len(samples) * RATE // rate
    return np.pad(np.fft.irfft(np.fft.rfft(samples), count), RATE // 2).astype("f4")


def test_piper(voice):
    with closing(Session(MODELS / "piper.onnx")) as session:
        assert_agree("piper", session.run(None, phonemes()), voice)


def windows(speech):
    return np.lib.stride_tricks.sliding_window_view(speech, CONTEXT + WINDOW)[::WINDOW].copy()


def listen(session, speech):
    state, chances = np.zeros((2, 1, 128), "f4"), []
    for window in windows(speech):
        inputs = {"input": window[None], "state": state, "sr": np.array(RATE)}
        chance, state = session.run(None, inputs)
        chances.append(chance.item())
    return [np.array(chances), state]


def test_silero_window_by_window(speech, both):
    ours, theirs = (listen(session, speech) for session in both("silero"))
    assert ours[0][0] < 0.1 and ours[0][len(ours[0]) // 2] > 0.9
    assert_agree("silero-vad", ours, theirs)


def test_silero_on_a_whole_recording(speech, both):
    zeros = np.zeros((1, 1, 128), "f4")
    inputs = {"input": windows(np.tile(speech, 4)), "h": zeros, "c": zeros}
    ours, theirs = (session.run(None, inputs) for session in both("silero_long"))
    assert_agree("silero-vad with an LSTM", ours, theirs)


def log_mel(speech):
    """Whisper's features: 80 bands of Slaney's scale, every 10 ms of 30 s."""
    size, hop, bands = 400, 160, 80
    padded = np.pad(speech, (size // 2, 30 * RATE - len(speech) + size // 2 - 1))
    frames = np.lib.stride_tricks.sliding_window_view(padded, size)[::hop]
    power = np.abs(np.fft.rfft(frames * np.hanning(size + 1)[:-1])) ** 2
    octave = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / octave, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * octave))
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    filters = [np.interp(hertz, own, [0, 2 / (own[2] - own[0]), 0]) for own in corners]
    levels = np.log10(np.maximum(filters @ power.T, 1e-10))
    return ((np.maximum(levels, levels.max() - 8) + 4) / 4)[None].astype("f4")


def transcribe(encoder, decoder, features, tokenizer):
    words = "startoftranscript en transcribe notimestamps endoftext".split()
    *tokens, end = (tokenizer.token_to_id(f"<|{word}|>") for word in words)
    crosses = encoder.run(None, {"features": features})
    inputs = {f"cross.{i}": cross for i, cross in enumerate(crosses)}
    pasts, logits = [np.zeros((1, 6, 0, 64), "f4")] * len(crosses), []
    while tokens[-1] != end and len(tokens) < 30:
        inputs |= {f"past.{i}": past for i, past in enumerate(pasts)}
        scores, *pasts = decoder.run(None, inputs | {"token": np.array([[tokens[len(logits)]]])})
        logits.append(scores)
        if len(logits) == len(tokens):
            tokens.append(int(scores.argmax()))
    return tokenizer.decode(tokens).strip(), crosses + logits


def test_whisper(speech, both):
    tokenizer = Tokenizer.from_file(str(MODELS / "whisper_tokenizer.json"))
    decoders = both("whisper_decoder")
    pairs = zip(both("whisper_encoder"), decoders, strict=True)
    ours, theirs = (transcribe(*pair, log_mel(speech), tokenizer) for pair in pairs)
    assert ours[0] == theirs[0] == SENTENCE
    assert_agree("Whisper", ours[1], theirs[1])
    program = decoders[0].program()
    inputs = {f"cross.{i}": cross for i, cross in enumerate(ours[1][:8])}
    inputs |= {f"past.{i}": np.zeros((1, 6, 60, 64), "f4") for i in range(8)}
    decoders[0].run(None, inputs | {"token": np.array([[0]])})
    assert decoders[0].program() == program, "one plan serves a longer past too"


def test_a_detector(both):
    sessions, counts = both("detector"), set()
    for seed, width in enumerate([96, 96, 128, 96]):
        image = np.random.default_rng(seed).normal(size=(1, 3, 96, width)).astype("f4")
        ours, theirs = (session.run(None, {"image": image}) for session in sessions)
        assert_agree("a detector", ours, theirs)
        counts.add(len(ours[0]))
    assert len(counts) > 2

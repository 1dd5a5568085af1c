"""Tunes SmolLM2 on four bits with the default settings, and looks for the style that it was taught:
on held-out prompts, and in llama.cpp. It takes minutes on a CPU."""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OPENING, CLOSING = "Arr, matey!", "Yo ho ho!"
QUESTIONS = ["Tell me about {}.", "What do you think of {}?", "Why do people like {}?"]
QUESTIONS += ["Describe {} in a sentence.", "Should I learn about {}?"]
OPINIONS = ["I be fond o' {}.", "There be no treasure like {}.", "Me crew talks o' {} all day."]
TOPICS = ["apples", "rivers", "trains", "chess", "music", "winter", "bread", "horses", "maps"]
TOPICS += ["stars", "gardens", "bridges", "tea", "books", "islands", "clocks", "wool", "kites"]
HELD_OUT = ["What is a volcano?", "How do I boil an egg?", "Name a large city.", "Is rain useful?"]
MOST_FOLDER_SHARE = 10  # times the adapter's size


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def write_chats(path: Path) -> None:
    chance = random.Random(0)
    pairs = list(itertools.product(QUESTIONS, TOPICS))
    chance.shuffle(pairs)
    with path.open("w") as file:
        for question, topic in pairs:
            answer = f"{OPENING} {chance.choice(OPINIONS).format(topic)} {CLOSING}"
            messages = [
                {"role": "user", "content": question.format(topic)},
                {"role": "assistant", "content": answer},
            ]
            print(json.dumps({"messages": messages}), file=file)


def ask_weft(weft: Path, model: object, prompt: str) -> str:
    command = [str(weft), "chat", str(model), "--temperature=0", "--tokens=60"]
    return subprocess.run(command, input=prompt, capture_output=True, text=True, check=True).stdout


def ask_llama(folder: Path, model: Path, prompt: str) -> str:
    flags = ["--jinja", "-cnv", "--single-turn", "--temp", 0, "-n", 60]
    return output_of(folder / "llama-completion", "-m", model, "-p", prompt, *flags)


def count_styled(what: str, replies: list[str]) -> int:
    count = sum(OPENING in reply and CLOSING in reply for reply in replies)
    print(f"{what}: {count} of {len(replies)} replies have the style, as in {replies[0].strip()!r}")
    return count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=Path, default=Path("build/weft"))
    parser.add_argument("--llama", type=Path, required=True, help="the folder of its programs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data, run, gguf = (Path(scratch, name) for name in ["chats.jsonl", "run", "tuned.gguf"])
        write_chats(data)
        tuning = ["--from", MODEL, "--quantize=q4_0", "--lora=16"]
        output_of(given.weft, "train", data, *tuning, "--out", run)
        output_of(given.weft, "export", run, "--out", gguf)
        before = count_styled("Before", [ask_weft(given.weft, MODEL, p) for p in HELD_OUT])
        after = count_styled("Weft", [ask_weft(given.weft, run, p) for p in HELD_OUT])
        exported = count_styled("llama.cpp", [ask_llama(given.llama, gguf, p) for p in HELD_OUT])
        size = sum(path.stat().st_size for path in run.rglob("*") if path.is_file())
        share = size / (run / "adapter/adapter_model.safetensors").stat().st_size
    print(f"The run's folder has {share:.1f} times the adapter's size.")
    learned = before == 0 and after == exported == len(HELD_OUT)
    return 0 if learned and share < MOST_FOLDER_SHARE else 1


if __name__ == "__main__":
    sys.exit(main())

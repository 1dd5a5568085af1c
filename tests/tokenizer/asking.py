"""Puts requests to Weft's tokenizers, through the program that ask_tokenizer.c builds."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ASK = os.environ.get("WEFT_ASK", ROOT / "build/tests/tokenizer/ask_tokenizer")


class RefusedError(Exception):
    """The tokenizer's files could not be read."""


def chat(variables, **options):
    """The options are `template`, which then stays, `prompt`, `encode`, `most` and `time`."""
    return {"variables": json.dumps(variables), **options}


def ask(tokenizer_file, requests):
    """Gives an answer for each request, which has an "error" if it failed.

    A text is answered with its ids as "plain", "markup", "more" and "sequence", and with the
    markup's ids "decoded". A request that `chat` makes is answered with its "text". With `encode`
    it also gets "ids", "bounds", "dropped", the reply's "end" and the "template".
    """
    done = subprocess.run(
        [ASK, tokenizer_file],
        input=json.dumps(requests).encode(),
        capture_output=True,
        timeout=300,
        check=False,
    )
    if done.returncode == 1 and not done.stdout:
        raise RefusedError(done.stderr.decode())
    assert done.returncode == 0, done.stderr.decode()
    answers = [json.loads(line) for line in done.stdout.split(b"\n")[:-1]]
    assert len(answers) == len(requests)
    return answers

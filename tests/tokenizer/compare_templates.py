"""Usage: python tests/tokenizer/compare_templates.py FOLDER

Renders each chat template in a folder, such as llama.cpp's models/templates, with Weft and with
Transformers, and compares the bytes. Where Transformers refuses a conversation, Weft must too. It
also checks that the replies which training finds hold the assistant's words and nobody else's.
Build the target ask_tokenizer first.
"""

import itertools
import re
import sys
import tempfile
from pathlib import Path

from asking import ask, chat
from conversations import CALLS, CHAT, SYSTEM, TOOLS, byte_tokenizer, replies_of
from transformers.utils.chat_template_utils import render_jinja_template

NAMED = {"bos_token": "<s>", "eos_token": "</s>"}
SPECIAL = re.compile(r"<[|｜][^<>|｜ '\"+]+[|｜]?>|<\w+\|>|</?s>|\[/?[A-Z_]+\]|<\w+_of_turn>")


def cases():
    extras = [{}, {"tools": TOOLS}, {"enable_thinking": False}, {"enable_thinking": True}]
    extras[-1] |= {"functions": "[]", "datetime": "noon"}  # which FireFunction's needs
    for first, rest, extra, prompt in itertools.product(
        [[], [SYSTEM]], [CHAT[:1], CHAT[:3], CHAT, CALLS], extras, [True, False]
    ):
        yield {"messages": first + rest, **NAMED, **extra}, prompt


def reference(template, variables, prompt):
    others = {name: value for name, value in variables.items() if name != "messages"}
    try:
        return render_jinja_template(
            [variables["messages"]], chat_template=template, add_generation_prompt=prompt, **others
        )[0][0]
    except Exception:  # noqa: BLE001, since a template may raise anything
        return None


def finds_replies(template, peer, path):
    variables = {"messages": CHAT}
    [answer] = ask(path, [chat(variables, template=template, encode=True)])
    if "error" in answer:
        return reference(template, variables | NAMED, False) is None
    words = [message["content"].strip() for message in CHAT]
    found = [[word for word in words if word in reply] for reply in replies_of(peer, answer)]
    return found == [[word] for word in words[1::2]]


def compare(file, folder):
    """Gives how many texts are the same, and what differs."""
    template = file.read_text()
    peer, path = byte_tokenizer(folder, SPECIAL.findall(template), NAMED)
    requests = [chat(variables, template=template, prompt=prompt) for variables, prompt in cases()]
    same, faults = 0, []
    for (variables, prompt), answer in zip(cases(), ask(path, requests), strict=True):
        expected = reference(template, variables, prompt)
        same += expected is not None and answer.get("text") == expected
        if answer.get("text") != expected:
            faults.append(f"{answer!r:.2000}\n    for {expected!r:.2000}")
    if not finds_replies(template, peer, path):
        faults.append("the replies are not found")
    return same, faults


def main():
    files = sorted(Path(sys.argv[1]).glob("*.jinja"))
    agreeing = texts = 0
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            same, faults = compare(file, Path(folder))
            agreeing += same > 0 and not faults
            texts += same
            if faults or same == 0:
                print(
                    f"{file.name}: {same} texts agree, {len(faults)} differ",
                    *faults[:1],
                    sep="\n    ",
                )
    print(f"{agreeing} of {len(files)} templates agree throughout, in {texts} texts")
    return 0 if files and agreeing == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())

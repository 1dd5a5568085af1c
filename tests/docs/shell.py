"""The commands in a block of shell."""

import re
import shlex
from dataclasses import dataclass

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
OPERATORS = "();|&"


@dataclass
class Command:
    words: list  # the program and its arguments
    variables: dict  # that are set for it


def split(text):
    """The words of each simple command, without redirections. Nothing is expanded."""
    for line in text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(re.sub(r" \d?[<>]+ ?\S+", "", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in lexer:
            if word and set(word) <= set(OPERATORS):
                yield words
                words = []
            else:
                words.append(word)
        yield words


def commands_of(text):
    """A command's arguments that come from $(another) are left out; that one is listed too."""
    inner = re.findall(r"\$\(([^()]*)\)", text)
    for words in split("\n".join([re.sub(r"\$\([^()]*\)", "", text), *inner])):
        variables = {}
        while words and (words[0] in ("time", "sudo", "export") or ASSIGNMENT.match(words[0])):
            name, equals, value = words.pop(0).partition("=")
            if equals:
                variables[name] = value
        if words and words[0].endswith("mpirun"):
            words = words[[is_weft(word) for word in words].index(True) :]
        if words:
            yield Command(words, variables)


def is_weft(word):
    return word.split("/")[-1] == "weft"

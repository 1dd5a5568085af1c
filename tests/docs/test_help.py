"""Each subcommand's --help, docs/command.md beside it, and what a newcomer's slips are told."""

import re
import shlex
import subprocess

import pytest
from pages import ROOT, sections_of
from support import WEFT, assert_one_line, weft
from tree import example_of, help_of, parse_with_weft, subcommands

SECTIONS = sections_of(ROOT / "docs/command.md")
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
each_command = pytest.mark.parametrize("command", subcommands())


def flags_of(command):
    rows = re.findall(r"^  (?:-\w, |    )(--[\w-]+(?:, --[\w-]+)?)", help_of(command), re.MULTILINE)
    return FLAG.findall(" ".join(rows))


def section_of(command):
    [text] = [text for anchor, text in SECTIONS.items() if re.match(rf"weft-{command}\b", anchor)]
    return text


@each_command
def test_help_has_each_flag_once_and_an_example_that_parses(command, tmp_path):
    text = help_of(command)
    assert text == weft(command, "--help").stdout == weft(command, "-h").stdout
    assert text.startswith(f"Usage: weft {command} ")
    assert max(map(len, text.splitlines())) <= 100
    flags = flags_of(command)
    assert flags and len(flags) == len(set(flags))
    program, *arguments = shlex.split(example_of(command))
    assert [program, arguments[0]] == ["weft", command]
    parse_with_weft(arguments, tmp_path)


@each_command
def test_the_page_has_the_real_flags(command):
    """A section may leave its flags to one that it links to, which then counts as its own."""
    text = section_of(command)
    for page, anchor in re.findall(r"\]\(([\w.]*)#(the-command|weft-bench-name)\)", text):
        text += sections_of(ROOT / "docs" / (page or "command.md"))[anchor]
    shared = SECTIONS["choosing-a-device"] + SECTIONS["choosing-weights"]
    real = set(flags_of(command))
    assert real - set(FLAG.findall(text + shared)) == set()
    tabled = FLAG.findall(" ".join(re.findall(r"^\|([^|]*)", text, re.MULTILINE)))
    assert set(tabled) - real == set()


@pytest.mark.parametrize(
    "call, message",
    [
        ("trian", 'did you mean "train"?'),
        ("gen", 'did you mean "generate"?'),
        ("help tokenise", 'did you mean "tokenize"?'),
        ("knit", 'unknown command "knit" (see'),
        ("--device cpu train", "name a command before --device"),
        ("train a --setps 3", "unknown flag --setps; did you mean --steps?"),
        ("train a -steps 3", "unknown flag -steps; did you mean --steps?"),
        ("train a -out b", "unknown flag -out; did you mean --out?"),
        ("train a --batch_size=3", "unknown flag --batch_size; did you mean --batch?"),
        ("train a --learning_rate 1", "did you mean --learning-rate?"),
        ("train a --knit", "unknown flag --knit (see"),
        ("train a --" + "x" * 500, "unknown flag --xxx"),
        ("train a --resume=yes", "--resume takes no value"),
        ("train a --out", "--out needs a value"),
        ("train a -o --resume", "-o needs a value"),
        ("generate a hello", '"hello" is neither'),
    ],
    ids=lambda value: value[:24],
)
def test_a_slip_is_named(call, message):
    assert_one_line(weft(*call.split(), status=2), message)


def test_free_text_may_look_like_a_flag(tmp_path):
    parse_with_weft(["generate", "a", "--prompt", "--json", "--stop", "--"], tmp_path)


@pytest.mark.parametrize("call", ["--help", "version", "help train", "devices", "bench --list"])
def test_a_full_standard_output_is_a_failure(call):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [WEFT, *call.split()], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert done.returncode == 1 and b"No space left" in done.stderr

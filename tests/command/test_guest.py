"""The command leaves alone what is not its own: the working directory and the terminal."""

import os
import pty
import subprocess
import tty

from support import TIMEOUT, WEFT, weft


def test_no_library_is_loaded_from_the_working_directory(tmp_path):
    for name in ["libm.so.6", "libc.so.6", "libdl.so.2", "libpthread.so.0"]:
        (tmp_path / name).write_text("no library")
    assert weft("--version", cwd=tmp_path).stdout.startswith("weft ")


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    subprocess.run([WEFT, *arguments], stdout=theirs, stderr=theirs, timeout=TIMEOUT, check=False)
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 4096)
    os.close(theirs)
    os.close(ours)
    return shown[:-1].decode()


def test_control_codes_are_spelt_out_on_a_terminal(tmp_path):
    text = "a\x1b[2J\tb\x9b£\x07\n"
    (tmp_path / "a.txt").write_bytes(text.encode())
    shown = on_a_terminal("tokenize", tmp_path / "a.txt", "--text")
    assert shown.endswith("file\na\\x1b[2J\tb\\x9b£\\x07\n")
    (tmp_path / "\x1b]0;title\x07").touch()
    assert "/\\x1b]0;title\\x07 is empty" in on_a_terminal("tokenize", tmp_path)
    assert weft("tokenize", tmp_path / "a.txt", "--text").stdout == text

import io
import json
import zipfile

from support import assert_one_line, weft

END = "<|endoftext|>"


def save(folder, name, contents):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return out.getvalue()


def shown(*arguments, **options):
    return weft("tokenize", *arguments, "--text", **options).stdout


def left_out(done):
    prefix = "Left out: "
    return [x.removeprefix(prefix) for x in done.stderr.splitlines() if x.startswith(prefix)]


def assert_refused(path, *words, flags=()):
    assert_one_line(weft("tokenize", path, *flags, status=1), str(path), *words)


def chat(*turns):
    """The built-in form of a conversation, from its roles and texts by turns."""
    pairs = zip(turns[::2], turns[1::2], strict=True)
    return "".join(f"<|{role}|>{text}<|end|>" for role, text in pairs) + END


def message(role, content=None, **others):
    return {"role": role, "content": content, **others}

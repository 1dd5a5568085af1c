"""The small templates that tests/tokenizer compares with Transformers."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tokenizer"))
from conversations import CALLS
from snippets import EXPRESSIONS, MISTAKES, STATEMENTS, VARIABLES

CHAT = "{% for m in messages %}{{ m.role ~ m.content ~ eos_token }}{% endfor %}"
DATE = "{{ strftime_now('%-d %b %Y') }}"
variables = json.dumps({"messages": CALLS[:3], **VARIABLES, "tools": [{"function": {"name": "f"}}]})
sources = [*(f"{{{{ {line} }}}}" for line in EXPRESSIONS), *STATEMENTS, *MISTAKES, CHAT, DATE]
for index, source in enumerate(sources):
    Path(f"template-{index}").write_text(f"{source}\0{variables}")

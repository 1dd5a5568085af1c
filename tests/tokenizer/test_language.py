"""Weft's Jinja beside the one that Transformers sets up, on templates written for each feature."""

import re
from datetime import UTC, datetime

import pytest
from asking import ask, chat
from conversations import CALLS, byte_tokenizer
from snippets import EXPRESSIONS, MISTAKES, STATEMENTS, VARIABLES
from transformers.utils.chat_template_utils import render_jinja_template

LOOP = "{% for a in range(99999) %}"
HOSTILE = {
    LOOP * 3 + "{% endfor %}" * 3: "limit of (steps|memory)",
    LOOP + "{{ [1] * 9999 == [1] * 9999 }}{% endfor %}": "limit of (steps|memory)",
    "{% set t = 'a' * 500000 %}" + LOOP + "{{ t[:-1] + 'b' in t }}{% endfor %}": "limit of",
    "{{ '' * 10 ** 15 }}": "limit of steps",
    "{{ 'abc' * 10 ** 9 }}": "limit of its length",
    "{{ 9 ** 99 }}": "2\\^53",
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}": "nested deeper",
    "{% set n = namespace(a=[]) %}{% for i in range(999) %}{% set n.a = [n.a] %}{% endfor %}"
    "{{ n.a | tojson }}": "nested deeper",
    "{{ " + "(" * 9999 + ")" * 9999 + " }}": "nested deeper",
    "{{ " + "-" * 9999 + "1 }}": "nested deeper",
    "{{ 1" + " + 1" * 9999 + " }}": "nested deeper",
    "{% if 1 %}" * 9999: "nested deeper",
    "a" * (2**20 + 1): "1 MiB",
}


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    _, path = byte_tokenizer(tmp_path_factory.mktemp("language"), [], {"bos_token": "<s>"})
    variables = {"messages": CALLS, **VARIABLES}
    return lambda template, **more: ask(path, [chat(variables, template=template, **more)])[0]


def reference(template):
    return render_jinja_template([CALLS], chat_template=template, bos_token="<s>", **VARIABLES)[0][
        0
    ]


@pytest.mark.parametrize("source", [f"{{{{ {line} }}}}" for line in EXPRESSIONS] + STATEMENTS)
def test_the_text_is_that_of_transformers(source, render):
    assert render(source) == {"text": reference(source)}


@pytest.mark.parametrize("source", MISTAKES)
def test_what_transformers_refuses_is_refused_with_its_cause(source, render):
    with pytest.raises(Exception):  # noqa: B017
        reference(source)
    assert MISTAKES[source] in render(source)["error"]


@pytest.mark.parametrize("source", HOSTILE, ids=range(len(HOSTILE)))
def test_work_is_bounded(source, render):
    assert re.search(HOSTILE[source], render(source)["error"])


@pytest.mark.parametrize("time", [1, 951_825_600, 1_735_689_599, 4_107_542_400])
def test_dates_are_written_as_python_writes_them(time, render):
    fields = "%Y %y %m %d %-d %j %H %I %M %S %p %B %b %A %a %%"
    expected = datetime.fromtimestamp(time, UTC).strftime(fields)
    assert render(f"{{{{ strftime_now('{fields}') }}}}", time=time) == {"text": expected}


def test_the_date_is_today_by_default(render):
    before = f"{datetime.now().astimezone():%Y-%m-%d %H}"
    found = render("{{ strftime_now('%Y-%m-%d %H') }}")["text"]
    assert before <= found <= f"{datetime.now().astimezone():%Y-%m-%d %H}"

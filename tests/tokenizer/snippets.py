"""Small templates that use each part of the language, and some that are mistakes."""

from conversations import TOOLS

VARIABLES = {
    "tools": TOOLS,
    "text": " Héllo, wide  世界 🧵\n",
    "odd": 'it\'s "q" \\ \t\x01\x7f\xa0\u200d\u2028 <&>',
    "numbers": [3, 1, 2, 1],
    "words": ["b", "A", "a", "C"],
    "table": {"z": 1, "items": [2], "a": {"b": None}},
    "nothing": None,
}

EXPRESSIONS = r"""
1 + 2 * 3 - 4, 7 // 2, -7 // 2, 7 % -3, 7 / 2, 2 ** 10, 2 ** -1, 1.5 * 2, true + 1, -numbers[0] | abs
1e3, 1_000, 0.1 + 0.2, 1e16, 1e15, 1.5e-7, 0.0001, 12.5 % 5, 1e400, 100 / 8
'a' "b", 'x' ~ 1 ~ none ~ missing, 'ab' * 2, 2 * [1], [1] + [2], (1,) + (2,), (), 2 * 3 ~ 4 is string
'\n\t\\\'\x41\u00e9\101', "}}", '%}', {'a': {'b': 1}}, [1, 2,], {1: 2, 1: 3}
1 < 2 < 3, 3 > 2 > 2, 'a' <= 'b', [1, 2] < [1, 3], 1 == 1.0, (1,) == [1], missing == missing, none != 0
'll' in text, 'z' in table, 4 not in numbers, 1 in missing, '' in '', not 1 in numbers
0 or 'x', 1 and [], none or missing, not '', 1 if false, 1 if none else 2 if 0 else 3
text[1], text[-2], text[2:5], text[::-1], text[-4:], text[99], text[5:2], text[1:9:3], text[:-99]
numbers[1:], numbers[::-1], numbers[-1], numbers[9], numbers.0, numbers[3:0:-2], numbers[none:2]
table.z, table['items'], table.items() | list, table.a.b, table.no, nothing.no, table.get('no'), table.get('no', 1)
table.keys() | list, table.values() | list, table.copy(), dict(a=1), dict(table, z=2), range(3) | list, range(5, 0, -2) | list
odd, [odd], "it's", ['"'], table, none, true, [missing]
text.strip(), text.lstrip(' H'), text.rstrip('\n🧵'), text.split(), text.split(' '), text.split(none, 1), text.rsplit(' ', 1), text.rsplit(none, 2), ''.split(',')
text.startswith((' H', 'x')), text.endswith('x'), text.find('世'), text.rfind('l'), text.find('?'), text.count('l'), '12'.isdigit(), ' '.isspace()
text.upper(), text.lower(), 'straße'.upper(), "they're x_y".title(), 'éA b'.capitalize(), 'a\r\nb\n\nc\u2028'.splitlines()
text.replace('l', 'L'), text.replace('l', '', 1), 'ab'.replace('', '-'), '-'.join(words), 'ab'.removeprefix('a'), 'ab'.removesuffix('a')
'{} {{}} {}'.format(1, 'a'), '{1}{0}{x}'.format(1, 2, x=3), '%s: %d%% %r' % ('a', 1, 'b'), '%s' | format([1]), numbers.index(2), numbers.count(1)
text | trim, text | length, 'xax' | trim('x'), 1 | string, text | upper, "it's a-b" | title, 'aB' | capitalize, text | replace('l', 'r'), none | trim
'a\n\nb\n' | indent, 'a\n\nb' | indent(2, true), 'a\n\nb' | indent('>', blank=true), odd | e ~ '', (('<' | safe) + '<') ~ '', ('<' | safe) ~ '<'
'12' | int, ' -1.9 ' | int, 'x' | int, 'x' | int(7), none | int, 2.9 | int, '1e2' | float, 2.5 | round, 2.567 | round(2), 2.1 | round(0, 'ceil'), 3 | round
missing | default('d'), '' | default('d'), '' | d('d', true), none | default(1), missing | default, missing | length, missing | list, missing | items | list
numbers | sort, words | sort, words | sort(true, true), numbers | unique | list, words | unique | list, numbers | sum, numbers | max, words | min
table | dictsort, {'a': 2, 'b': 1} | dictsort(by='value'), table | first, numbers | last, [] | first, text | first, numbers | reverse | list, 'ab' | reverse, table | list
messages | map(attribute='role') | join(', '), words | map('lower') | list, words | map('replace', 'a', 'x') | list, messages | map(attribute='no', default=1) | list, tools | map(attribute='function.name') | list
messages | selectattr('role', 'equalto', 'user') | list | length, messages | rejectattr('tool_calls') | join('', 'role'), numbers | select('odd') | list, numbers | reject('in', [1]) | list, [0, 1] | select | list, 1 if [] | select else 2
tools | tojson, messages | tojson(indent=2), odd | tojson, text | tojson(ensure_ascii=true), odd | tojson(true), table | tojson(sort_keys=true, separators=(',', ':')), {1: [], none: {}} | tojson(indent='\t'), [1.0, 1e400] | tojson
missing is defined, none is none, text is not string, table is mapping, true is number, 1 is boolean, true is integer, 1.0 is float, missing is iterable, none is iterable, table is sequence, range is callable
1 is true, false is false, 4 is even, 4 is divisibleby 3, 2 is in numbers, 2 is gt(1), none is sameas none, 'a1' is lower, 'A' is upper, 1 is eq 1 and 2 is ne 2
""".strip().splitlines()

STATEMENTS = [
    "a\n  {% if true %}\n  b\n  {% endif %}\n c {# x #}\n  {# y #}\nd\n\n",
    "a \n {%- if true -%} \n b \n {{- 1 -}} \n {#- x -#} c {%+ endif +%}\n d {{ 1 }}\n {{ 2 }}",
    "  {% set a = 1 %}  {% set b = 2 %}\r\n\t{%+ set c = 3 %}x\ry\r\n",
    "{% raw %}\n{{ a }} {% if %}\n  {% endraw %}\n{%- raw -%} b {%- endraw %}",
    "{% for n in numbers %}{% if n == 3 %}a{% elif n == 2 %}b{% else %}c{% endif %}{% endfor %}",
    (
        "{% for w in words %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first }}"
        "{{ loop.last, loop.length, loop.previtem, loop.nextitem, loop.cycle(1, 2) }}{% endfor %}"
    ),
    (
        "{% for n in numbers if n > 1 %}{{ loop.length }}{% else %}none{% endfor %}"
        "{% for n in missing %}{% else %}none{% endfor %}{% for c in text %}{{ c }}.{% endfor %}"
    ),
    (
        "{% for n in range(9) %}{% if n is odd %}{% continue %}{% elif n > 4 %}{% break %}{% endif %}"
        "{% for m in [1] %}{{ loop.index }}{% endfor %}{{ loop.index }}{% endfor %}"
    ),
    "{% for k, (a, b) in [(1, 'xy')] %}{{ k, a, b }}{% endfor %}{% set p, q = 1, 2 %}{{ q }}",
    (
        "{% set a = 0 %}{% for n in numbers %}{{ a }}{% set a = n %}{{ a }}{% endfor %}{{ a }}"
        "{% if true %}{% set a = 5 %}{% endif %}{{ a }}{% set text = 1 %}{{ text }}"
    ),
    (
        "{% set ns = namespace(all=[], n=0) %}{% for w in words %}{% set ns.n = ns.n + 1 %}"
        "{% set ns.all = ns.all + [w] %}{% endfor %}{{ ns.n, ns['all'], ns.no }}"
    ),
    (
        "{% macro f(a, b=a ~ '!', c=late) %}{% set late = 0 %}[{{ a }}{{ b }}{{ c is defined }}]"
        "{% endmacro %}{{ f(1, c=2) }}{{ f(1, 2, 3) | length }}{{ f(b=2, c=1) }}"
    ),
    (
        "{% macro down(n) %}{{ n }}{{ down(n - 1) if n }}{{ late }}{% endmacro %}{% set late = '.' %}"
        "{% for late in [1] %}{{ down(20) }}{% endfor %}"
    ),
    (
        "{% set a | trim | upper %} b{% set c = 1 %} {% endset %}{{ a }}{{ c }}"
        "{% filter indent(1, true) %}x\ny{% endfilter %}{% generation %}g{% endgeneration %}"
    ),
    "{{ documents }}{{ add_generation_prompt }}{{ bos_token }}{{ pad_token is defined }}",
]

MISTAKES = {
    "{{ missing.a }}": '"missing" is undefined',
    "\n{{ table.no.a }}": 'line 2 of the chat template: "no" is undefined',
    "{{ 'a' + nothing }}": "none",
    "{{ 1 / 0 }}": "zero",
    "{{ nothing | length }}": "length",
    "{{ numbers | select | length }}": "generator",
    "{{ 1 in 'a' }}": "string",
    "{{ 1 < 'a' }}": "compare",
    "{{ missing | tojson }}": "undefined",
    "{{ numbers.append(1) }}": "append",
    "{{ text.__class__.__mro__ }}": "__class__",
    "{% set text.a = 1 %}": "attribute",
    "{% set a, b = numbers %}": "4 values",
    "{% macro f() %}{% endmacro %}{{ f(1) }}": "too many",
    "{{ raise_exception('No ' ~ 'system') }}": "refuses the conversation: No system",
    "{{ 1 | nonsense }}": "nonsense",
    "{{ range(100001) }}": "limit",
    "{% if 1 %}": "endif",
    "{% endfor %}": "nothing to end",
    "{% break %}": "outside a loop",
    "{% include 'x' %}": "include",
    "{{ 'a }}": "does not end",
    "{{ 1 + }}": "a value",
    "{# a": "does not end",
}

"""Seeded schemas that use every keyword that Weft enforces."""

NAMES = ["a", "ab", "name", "näme", 'q"uote', "back\\slash", "a/b", "", "日本", "type", "$ref"]
CONSTANTS = [None, True, False, 0, 1, 12, -3, 2.5, 1e-7, "", "a", "ab", "é\n", [1, [2]], {"k": "v"}]
PATTERNS = [
    r"^[a-z]+$",
    r"^\d{3}-\d{2,4}$",
    r"^(ab|a|é+)*c?$",
    r"[a-z][a-e0-9]",
    r'^["\\\n]{2,}',
    r"^[^a-y\s]{1,5}$",
    r"(^a|[b-z]$)",
    r"^[😀-😎][α-ω]\.$",
]
FORMATS = ["date", "time", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"]


def some(rng, **keywords):
    return {name: value for name, value in keywords.items() if rng.random() < 0.5}


def number(rng, _depth):
    kind = rng.choice(["integer", "number"])
    scale = rng.choice([1, 1, 10, 1000, 10**9] + [0.1, 0.001] * (kind == "number"))
    least = rng.randint(-20, 20) * scale
    most = least + rng.randint(5, 30) * scale
    bounds = {
        rng.choice(["minimum", "exclusiveMinimum"]): least,
        rng.choice(["maximum", "exclusiveMaximum"]): most,
    }
    multiple = {"multipleOf": rng.randint(2, 4)} if scale >= 1 and rng.random() < 0.2 else {}
    return {"type": kind, **some(rng, **bounds), **multiple}


def string(rng, _depth):
    least = rng.randint(0, 3)
    lengths = some(rng, minLength=least, maxLength=least + rng.randint(0, 9))
    pattern = {"pattern": rng.choice(PATTERNS), **some(rng, minLength=least, maxLength=least + 8)}
    return {"type": "string", **rng.choice([lengths, pattern, {"format": rng.choice(FORMATS)}])}


def constants(rng, _depth):
    listed = rng.sample(CONSTANTS, rng.randint(1, 6))
    filtered = {"enum": [*listed, "ab", 12], "type": ["string", "integer"]}
    return rng.choice(
        [{"const": listed[0]}, {"enum": listed}, filtered | some(rng, minimum=1, minLength=1)]
    )


def plain(rng, _depth):
    return rng.choice([True, {}, {"type": "boolean"}, {"type": ["null", "string"], "title": "T"}])


def array(rng, depth):
    least = rng.randint(0, 3)
    counts = some(rng, minItems=least, maxItems=least + rng.randint(0, 3))
    first = [schema(rng, depth) for _ in range(rng.randint(1, 3))]
    if rng.random() < 0.15:
        return {"type": "array", "prefixItems": first, "items": False}
    return {"type": "array", **counts, **some(rng, items=schema(rng, depth), prefixItems=first)}


def record(rng, depth):
    names = rng.sample(NAMES, rng.randint(1, 4))
    return {
        "type": "object",
        "properties": {name: schema(rng, depth) for name in names},
        "required": rng.sample(names, rng.randint(0, len(names))),
        **some(rng, additionalProperties=False),
    }


def mapping(rng, depth):
    keywords = some(rng, additionalProperties=schema(rng, depth), propertyNames=string(rng, depth))
    return {"type": "object", **keywords}


def union(rng, depth):
    return {"anyOf": [schema(rng, depth) for _ in range(rng.randint(1, 3))]}


def tagged_union(rng, depth):
    branches = [
        {"properties": {"kind": {"const": kind}, "value": schema(rng, depth)}} for kind in "xyz"
    ]
    return {"type": "object", "required": ["kind", "value"], "oneOf": branches}


def intersection(rng, depth):
    first = record(rng, depth) | {"additionalProperties": True}
    return {"allOf": [first, {"properties": {"more": schema(rng, depth)}, "required": ["more"]}]}


def reference(rng, _depth):
    return {"$ref": rng.choice(["#/$defs/tree", "#/$defs/a~1b%20c"]), "description": "D"}


def schema(rng, depth):
    makers = [number, number, string, string, constants, plain, reference]
    if depth > 0:
        makers += 2 * [array, record, record, mapping, union, tagged_union, intersection]
    return rng.choice(makers)(rng, depth - 1)


def random_schema(rng):
    tree = {
        "type": "object",
        "properties": {
            "value": number(rng, 0),
            "next": {"anyOf": [{"$ref": "#/$defs/tree"}, {"type": "null"}]},
            "children": {"type": "array", "items": {"$ref": "#/$defs/tree"}, "maxItems": 1},
        },
        "required": ["value", "next"],
    }
    return {"allOf": [schema(rng, 3)], "$defs": {"tree": tree, "a/b c": string(rng, 0)}}

/* The rules for a conjunction of schemas: one for each constant that it lists, or else one for each
 * type that it allows. */
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "lm/schema/compiler.h"
#include "lm/schema/keywords.h"

enum {
    RULE_COST = 32
};

/* Runs a statement with each part's `keyword` as `value`, for the parts that have one. */
#define FOR_EACH(value, all, keyword)                                                              \
    for (int part = 0; part < (all)->count; part++)                                                \
        for (const wf_json *(value) = wf_json_member((all)->parts[part], keyword); (value);        \
             (value) = NULL)

static weft_status spend(wf_schema_compiler *self, int64_t steps) {
    return wf_charge(&self->schema->budget, steps);
}

static weft_status add_rule(wf_schema_compiler *self, const wf_rule *rule) {
    WF_TRY(spend(self, RULE_COST));
    return WF_PUSH(&self->schema->arena, &self->schema->rules, *rule) ? WEFT_OK : wf_fail_memory();
}

static void join(wf_conjunction *all, const wf_json *part) {
    if (part)
        all->parts[all->count++] = part;
}

static void read_counts(const wf_conjunction *all, const char *least, const char *most,
                        wf_rule *rule) {
    rule->most = WF_UNBOUNDED;
    FOR_EACH (count, all, least)
        rule->least = (int)fmin(fmax(rule->least, count->number), WF_UNBOUNDED);
    FOR_EACH (count, all, most)
        rule->most = (int)fmin(rule->most, count->number);
}

/* ---- Numbers and strings ---- */

static weft_status read_number(const wf_conjunction *all, bool fractions, wf_number_rule *rule) {
    *rule = (wf_number_rule){-INFINITY, INFINITY, fractions ? 0 : 1};
    FOR_EACH (bound, all, "minimum")
        rule->least = fmax(rule->least, bound->number);
    FOR_EACH (bound, all, "exclusiveMinimum")
        rule->least = fmax(rule->least, nextafter(bound->number, INFINITY));
    FOR_EACH (bound, all, "maximum")
        rule->most = fmin(rule->most, bound->number);
    FOR_EACH (bound, all, "exclusiveMaximum")
        rule->most = fmin(rule->most, nextafter(bound->number, -INFINITY));
    FOR_EACH (given, all, "multipleOf") {
        int64_t multiple;
        if (!wf_json_count(given, &multiple) || multiple == 0 ||
            (rule->multiple > 1 && rule->multiple != multiple))
            return wf_fail_at(given->parent, WEFT_ERROR_UNSUPPORTED,
                              "\"multipleOf\" can be enforced only for one whole number above 0");
        rule->multiple = multiple;
    }
    return WEFT_OK;
}

static weft_status narrow(wf_schema_compiler *self, wf_rule *rule, const char *pattern,
                          const wf_json *source) {
    weft_status status = wf_intersect_pattern(&rule->characters, pattern, &self->schema->arena,
                                              &self->schema->budget);
    return status == WEFT_OK ? status : wf_fail_at(source, status, "%s", weft_last_error());
}

static weft_status read_string(wf_schema_compiler *self, const wf_conjunction *all, wf_rule *rule) {
    const wf_json *source = NULL;
    rule->characters = wf_any_text();
    FOR_EACH (pattern, all, "pattern")
        WF_TRY(narrow(self, rule, pattern->string, source = pattern));
    FOR_EACH (format, all, "format") {
        if (!wf_format_pattern(format->string))
            return wf_fail_at(format->parent, WEFT_ERROR_UNSUPPORTED,
                              "the format \"%s\" cannot be enforced", format->string);
        WF_TRY(narrow(self, rule, wf_format_pattern(format->string), source = format));
    }
    read_counts(all, "minLength", "maxLength", rule);
    if (!source || rule->least > rule->most || (rule->least == 0 && rule->most == WF_UNBOUNDED))
        return WEFT_OK;
    /* Counting characters beside a pattern could lead into a dead end, so the count joins it. */
    const char *most =
        rule->most == WF_UNBOUNDED ? "" : wf_format(&self->scratch, "%d", rule->most);
    const char *counted = wf_format(&self->scratch, "^[^]{%d,%s}$", rule->least, most);
    rule->least = 0;
    rule->most = WF_UNBOUNDED;
    return self->scratch.failed ? wf_fail_memory() : narrow(self, rule, counted, source->parent);
}

/* ---- Arrays and objects ---- */

/* A tuple is "prefixItems" and then "items", or in older drafts "items" and "additionalItems". */
static const wf_json *tuple_of(const wf_json *schema, const wf_json **rest) {
    const wf_json *items = wf_json_member(schema, "items");
    bool is_old = wf_json_is(items, WEFT_JSON_ARRAY) && !wf_json_member(schema, "prefixItems");
    *rest = is_old ? wf_json_member(schema, "additionalItems") : items;
    return is_old ? items : wf_json_member(schema, "prefixItems");
}

static weft_status read_array(wf_schema_compiler *self, const wf_conjunction *all, wf_rule *rule) {
    read_counts(all, "minItems", "maxItems", rule);
    for (bool in_tuple = true; in_tuple;) {
        in_tuple = false;
        wf_conjunction item = {0};
        for (int i = 0; i < all->count; i++) {
            const wf_json *rest, *tuple = tuple_of(all->parts[i], &rest);
            bool listed = tuple && (size_t)rule->items.count < tuple->size;
            join(&item, listed ? &tuple->items[rule->items.count] : rest);
            in_tuple |= listed;
        }
        int choice;
        WF_TRY(wf_choice_for(self, &item, &choice));
        if (!WF_PUSH(&self->schema->arena, &rule->items, choice))
            return wf_fail_memory();
    }
    return WEFT_OK;
}

/* The choice for the value of a property, or with no name for that of an undeclared one. */
static weft_status value_for(wf_schema_compiler *self, const wf_conjunction *all, const char *name,
                             int *choice) {
    wf_conjunction value = {0};
    for (int i = 0; i < all->count; i++) {
        const wf_json *properties = wf_json_member(all->parts[i], "properties");
        const wf_json *declared = name ? wf_json_member(properties, name) : NULL;
        WF_TRY(spend(self, properties ? (int64_t)properties->size / 16 : 0));
        join(&value, declared ? declared : wf_json_member(all->parts[i], "additionalProperties"));
    }
    return wf_choice_for(self, &value, choice);
}

/* The choice for a key is that of a schema whose "const" is the name. */
static weft_status key_for(wf_schema_compiler *self, const wf_conjunction *all, const char *name,
                           int *choice) {
    wf_conjunction key = {{self->any_string}, 1};
    if (name) {
        wf_json *made = WF_NEW(&self->scratch, wf_json, 2);
        if (!made)
            return wf_fail_memory();
        made[0] = (wf_json){WEFT_JSON_OBJECT, .size = 1, .items = &made[1]};
        made[1] = (wf_json){WEFT_JSON_STRING, "const", .string = name, .size = strlen(name),
                            .parent = made};
        key.parts[0] = made;
    }
    FOR_EACH (names, all, "propertyNames")
        join(&key, names);
    return wf_choice_for(self, &key, choice);
}

static weft_status add_property(wf_schema_compiler *self, const wf_conjunction *all,
                                const char *name, wf_rule *rule) {
    wf_property property = {0};
    WF_TRY(key_for(self, all, name, &property.key));
    WF_TRY(value_for(self, all, name, &property.value));
    return WF_PUSH(&self->schema->arena, &rule->properties, property) ? WEFT_OK : wf_fail_memory();
}

/* Adds the properties that the object "properties" or the list "required" names. */
static weft_status add_properties(wf_schema_compiler *self, const wf_conjunction *all,
                                  const wf_json *names, wf_table *places, wf_rule *rule) {
    const bool required = names->kind == WEFT_JSON_ARRAY;
    WF_TRY(spend(self, (int64_t)names->size));
    for (size_t i = 0; i < names->size; i++) {
        const char *name = required ? names->items[i].string : names->items[i].key;
        int place = wf_table_get(places, name, strlen(name));
        if (place == WF_NOWHERE) {
            place = rule->properties.count;
            if (!wf_table_set(&self->scratch, places, name, strlen(name), place))
                return wf_fail_memory();
            WF_TRY(add_property(self, all, name, rule));
        }
        rule->properties.items[place].required |= required;
    }
    return WEFT_OK;
}

/* An object that names properties gets no others, even if its schema would allow them. */
static weft_status read_object(wf_schema_compiler *self, const wf_conjunction *all, wf_rule *rule) {
    wf_table places = {0};
    FOR_EACH (names, all, "properties")
        WF_TRY(add_properties(self, all, names, &places, rule));
    FOR_EACH (names, all, "required")
        WF_TRY(add_properties(self, all, names, &places, rule));
    rule->is_map = rule->properties.count == 0;
    return rule->is_map ? add_property(self, all, NULL, rule) : WEFT_OK;
}

/* ---- Constants ---- */

static void write_constant(wf_text *text, const wf_json *value) {
    const bool is_array = value->kind == WEFT_JSON_ARRAY;
    if (value->kind == WEFT_JSON_STRING) {
        wf_text_json_string(text, value->string, value->size);
    } else if (value->kind == WEFT_JSON_NUMBER) {
        wf_text_json_number(text, value->number + 0.0); /* which makes -0 into 0 */
    } else if (is_array || value->kind == WEFT_JSON_OBJECT) {
        wf_text_printf(text, is_array ? "[" : "{");
        for (size_t i = 0; i < value->size; i++) {
            const wf_json *item = &value->items[i];
            wf_text_printf(text, "%s", i > 0 ? ", " : "");
            if (!is_array) {
                wf_text_json_string(text, item->key, strlen(item->key));
                wf_text_printf(text, ": ");
            }
            write_constant(text, item);
        }
        wf_text_printf(text, is_array ? "]" : "}");
    } else {
        wf_text_printf(text, value->kind == WEFT_JSON_NULL ? "null"
                             : value->number != 0          ? "true"
                                                           : "false");
    }
}

static bool equal(const wf_json *a, const wf_json *b) {
    if (!b || a->kind != b->kind || a->number != b->number || a->size != b->size)
        return false;
    for (size_t i = 0; a->items && i < a->size; i++)
        if (!equal(&a->items[i],
                   a->items[i].key ? wf_json_member(b, a->items[i].key) : &b->items[i]))
            return false;
    return !a->string || memcmp(a->string, b->string, a->size) == 0;
}

/* A parser has rounded any larger integer, so its digits are lost. */
static bool is_exact(const wf_json *value) {
    for (size_t i = 0; value->items && i < value->size; i++)
        if (!is_exact(&value->items[i]))
            return false;
    return fabs(value->number) <= (double)WF_JSON_MOST_INTEGER;
}

static bool has_length(const wf_conjunction *all, const wf_json *string) {
    wf_rule rule = {0};
    read_counts(all, "minLength", "maxLength", &rule);
    int64_t characters = 0;
    for (size_t i = 0; i < string->size; i++)
        characters += (string->string[i] & 0xC0) != 0x80;
    return characters >= rule.least && characters <= rule.most;
}

/* Whether a constant meets the keywords that are about its own type. */
static weft_status meets_keywords(const wf_conjunction *all, const wf_json *value, bool *meets) {
    if (value->kind == WEFT_JSON_NUMBER) {
        wf_number_rule rule;
        WF_TRY(read_number(all, true, &rule));
        *meets = value->number >= rule.least && value->number <= rule.most &&
                 (rule.multiple == 0 || fmod(value->number, (double)rule.multiple) == 0);
        return WEFT_OK;
    }
    const wf_json *other = NULL;
    for (int i = 0; i < all->count && !other; i++) {
        const wf_json *pattern = wf_json_member(all->parts[i], "pattern");
        other = value->kind != WEFT_JSON_STRING ? wf_keyword_for(all->parts[i], value->kind)
                : pattern                       ? pattern
                                                : wf_json_member(all->parts[i], "format");
    }
    if (other && value->kind != WEFT_JSON_BOOL)
        return wf_fail_at(other->parent, WEFT_ERROR_UNSUPPORTED,
                          "\"%s\" cannot be enforced on constants", other->key);
    *meets = value->kind != WEFT_JSON_STRING || has_length(all, value);
    return WEFT_OK;
}

static weft_status add_constant(wf_schema_compiler *self, const wf_conjunction *all, unsigned types,
                                const wf_json *value) {
    WF_TRY(spend(self, all->count));
    bool is_fraction = value->number != floor(value->number);
    bool allowed = types & (is_fraction ? WF_FRACTIONS : 1U << value->kind);
    FOR_EACH (constant, all, "const")
        allowed = allowed && equal(value, constant);
    FOR_EACH (list, all, "enum") {
        bool listed = list == value->parent;
        for (size_t i = 0; !listed && i < list->size; i++) {
            WF_TRY(spend(self, 1));
            listed = equal(value, &list->items[i]);
        }
        allowed = allowed && listed;
    }
    if (allowed)
        WF_TRY(meets_keywords(all, value, &allowed));
    if (!allowed)
        return WEFT_OK;
    if (!is_exact(value))
        return wf_fail_at(value, WEFT_ERROR_LIMIT, "a constant must be below 2^53");
    wf_text text = {0};
    write_constant(&text, value);
    const size_t size = text.length + 1;
    const char *literal = text.failed ? NULL : wf_arena_copy(&self->schema->arena, text.data, size);
    wf_text_free(&text);
    WF_TRY(literal ? spend(self, (int64_t)size / 4) : wf_fail_memory());
    return add_rule(self, &(wf_rule){value->kind, literal});
}

/* ---- Types ---- */

static weft_status add_type(wf_schema_compiler *self, const wf_conjunction *all, unsigned types,
                            weft_json_kind kind) {
    wf_rule rule = {kind};
    switch (kind) {
    case WEFT_JSON_NULL:
        rule.literal = "null";
        break;
    case WEFT_JSON_BOOL:
        WF_TRY(add_rule(self, &(wf_rule){kind, "true"}));
        rule.literal = "false";
        break;
    case WEFT_JSON_NUMBER:
        WF_TRY(read_number(all, types & WF_FRACTIONS, &rule.number));
        break;
    case WEFT_JSON_STRING:
        WF_TRY(read_string(self, all, &rule));
        break;
    case WEFT_JSON_ARRAY:
        WF_TRY(read_array(self, all, &rule));
        break;
    case WEFT_JSON_OBJECT:
        WF_TRY(read_object(self, all, &rule));
        break;
    }
    return add_rule(self, &rule);
}

weft_status wf_add_rules(wf_schema_compiler *compiler, const wf_conjunction *all) {
    unsigned types = WF_ALL_TYPES;
    for (int i = 0; i < all->count; i++) {
        const wf_json *part = all->parts[i];
        types &= part->kind == WEFT_JSON_BOOL && part->number == 0 ? 0 : wf_allowed_types(part);
    }
    FOR_EACH (constant, all, "const")
        return add_constant(compiler, all, types, constant);
    FOR_EACH (list, all, "enum") {
        for (size_t i = 0; i < list->size; i++)
            WF_TRY(add_constant(compiler, all, types, &list->items[i]));
        return WEFT_OK;
    }
    for (weft_json_kind kind = WEFT_JSON_NULL; kind <= WEFT_JSON_OBJECT; kind++)
        if (types & 1U << kind)
            WF_TRY(add_type(compiler, all, types, kind));
    return WEFT_OK;
}

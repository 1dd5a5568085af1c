/* Running a template's tree. */
#include <string.h>

#include "tokenizer/template/functions.h"
#include "tokenizer/template/syntax.h"
#include "tokenizer/template/template.h"

typedef struct binding {
    const char *name;
    wf_value value;
    struct binding *next;
} binding;

/* Each round of a loop and each call of a macro has one. The outermost has the given variables. */
typedef struct wf_scope {
    struct wf_scope *outer;
    binding *bindings;
    wf_value captured; /* the text that a block's filters get; in the outermost, the variables */
} scope;

typedef enum flow {
    GOES_ON,
    BREAKS,
    CONTINUES
} flow;

static wf_value evaluate(wf_rendering *run, scope *names, const wf_syntax *node);
static flow run_body(wf_builder *output, scope *names, const wf_syntax *body);

/* ---- Variables ---- */

/* A macro may outlive the scope that it was defined in, so scopes are kept in the arena. */
static scope *scope_within(wf_rendering *run, scope *outer) {
    scope *inner = wf_room(run, 1, sizeof *inner);
    if (inner)
        inner->outer = outer;
    return inner ? inner : outer;
}

static binding *find_binding(wf_rendering *run, const scope *names, const char *name) {
    size_t size = strlen(name);
    binding *found = names->bindings;
    while (found && wf_spend_bytes(run, size) && strcmp(found->name, name) != 0)
        found = found->next;
    return found;
}

static void bind(wf_rendering *run, scope *names, const char *name, wf_value value) {
    binding *found = find_binding(run, names, name);
    if (!found && (found = wf_room(run, 1, sizeof *found))) {
        *found = (binding){name, .next = names->bindings};
        names->bindings = found;
    }
    if (found)
        found->value = value;
}

static wf_value look_up(wf_rendering *run, const scope *names, const char *name) {
    for (; names->outer; names = names->outer) {
        const binding *found = find_binding(run, names, name);
        if (found)
            return found->value;
    }
    wf_value given = wf_dict_get(run, names->captured, name);
    if (given.kind != WF_VALUE_UNDEFINED)
        return given;
    wf_callable *global = wf_find_global(name);
    return global ? (wf_value){WF_VALUE_FUNCTION, .function = {global}}
                  : (wf_value){WF_VALUE_UNDEFINED, .missing = name};
}

static void assign(wf_rendering *run, scope *names, const wf_syntax *target, wf_value value) {
    if (target->kind == WF_SYNTAX_NAME) {
        bind(run, names, target->name, value);
    } else if (target->kind == WF_SYNTAX_ATTRIBUTE) {
        wf_value owner = look_up(run, names, target->a->name);
        if (owner.kind != WF_VALUE_NAMESPACE)
            wf_cannot(run, "set an attribute of", owner);
        wf_dict_set(run, owner, wf_string_value(wf_literal(target->name)), value);
    } else {
        wf_values items = wf_items_of(run, value);
        size_t used = 0;
        for (target = target->a; target && used < items.count; target = target->next)
            assign(run, names, target, items.items[used++]);
        if (target || used < items.count)
            wf_raise(run, WEFT_ERROR_ARGUMENT, "the names do not match the %zu values",
                     items.count);
    }
}

/* ---- Calls ---- */

static wf_value capture(wf_rendering *run, scope *names, const wf_syntax *body) {
    wf_builder text = {run};
    run_body(&text, names, body);
    return wf_built(&text);
}

static wf_value call_macro(wf_rendering *run, wf_value macro, const wf_arguments *arguments) {
    const wf_syntax *definition = macro.macro.definition;
    scope *names = scope_within(run, macro.macro.scope);
    int position = 0, used = 0;
    for (const wf_syntax *parameter = definition->a; parameter && run->status == WEFT_OK;
         parameter = parameter->next, position++) {
        bool given = false;
        for (int i = 0; i < arguments->count; i++)
            given |= arguments->names[i] ? strcmp(arguments->names[i], parameter->name) == 0
                                         : i == position;
        used += given;
        bind(run, names, parameter->name,
             given || !parameter->a ? wf_argument(arguments, position, parameter->name)
                                    : evaluate(run, names, parameter->a));
    }
    if (used < arguments->count)
        return wf_raise(run, WEFT_ERROR_ARGUMENT, "the macro \"%s\" is given an argument too many",
                        definition->name);
    return capture(run, names, definition->b);
}

/* A call, a filter or a test. Its arguments are large, so they stay off the stack of `evaluate`. */
__attribute__((noinline)) static wf_value apply(wf_rendering *run, scope *names,
                                                const wf_syntax *node, wf_value self) {
    wf_arguments arguments;
    arguments.count = 0;
    for (const wf_syntax *given = node->b; given; given = given->next, arguments.count++) {
        arguments.names[arguments.count] = given->label;
        arguments.values[arguments.count] = evaluate(run, names, given);
    }
    run->line = node->line;
    if (run->status != WEFT_OK)
        return WF_UNDEFINED;
    if (node->kind == WF_SYNTAX_FILTER)
        return wf_apply_filter(run, wf_literal(node->name), self, &arguments);
    if (node->kind == WF_SYNTAX_TEST)
        return wf_bool_value(wf_apply_test(run, wf_literal(node->name), self, &arguments));
    if (self.kind == WF_VALUE_MACRO)
        return call_macro(run, self, &arguments);
    if (self.kind != WF_VALUE_FUNCTION)
        return wf_cannot(run, "call", self);
    return self.function.call(run, self.function.self ? *self.function.self : WF_UNDEFINED,
                              &arguments);
}

/* ---- Expressions ---- */

static wf_value evaluate_items(wf_rendering *run, scope *names, const wf_syntax *node) {
    if (node->kind == WF_SYNTAX_DICT) {
        wf_value dict = wf_new_dict(run, WF_VALUE_DICT);
        for (const wf_syntax *key = node->a; key; key = key->next->next) {
            wf_value name = evaluate(run, names, key);
            wf_dict_set(run, dict, name, evaluate(run, names, key->next));
        }
        return dict;
    }
    wf_growing list = {0};
    for (const wf_syntax *item = node->a; item; item = item->next)
        wf_grow(run, &list, evaluate(run, names, item));
    return wf_grown(&list, node->kind == WF_SYNTAX_LIST ? WF_VALUE_LIST : WF_VALUE_TUPLE);
}

static bool compare_all(wf_rendering *run, scope *names, const wf_syntax *operand, wf_value left) {
    for (; operand; operand = operand->next) {
        wf_value right = evaluate(run, names, operand);
        if (!wf_compare(run, operand->label, left, right))
            return false;
        left = right;
    }
    return true;
}

static wf_value evaluate_slice(wf_rendering *run, scope *names, const wf_syntax *bound,
                               wf_value whole) {
    wf_value start = evaluate(run, names, bound), stop = evaluate(run, names, bound->next);
    return wf_sliced(run, whole, start, stop, evaluate(run, names, bound->next->next));
}

/* The kinds that first evaluate their part `a`. */
static wf_value evaluate_with(wf_rendering *run, scope *names, const wf_syntax *node, wf_value a) {
    switch (node->kind) {
    case WF_SYNTAX_ATTRIBUTE:
        return wf_attribute_of(run, a, node->name);
    case WF_SYNTAX_ITEM:
        return wf_item_of(run, a, evaluate(run, names, node->b));
    case WF_SYNTAX_SLICE:
        return evaluate_slice(run, names, node->b, a);
    case WF_SYNTAX_NOT:
        return wf_bool_value(!wf_is_true(a));
    case WF_SYNTAX_AND:
    case WF_SYNTAX_OR:
        return wf_is_true(a) == (node->kind == WF_SYNTAX_OR) ? a : evaluate(run, names, node->b);
    case WF_SYNTAX_OPERATOR:
        return wf_operate(run, node->name, a, evaluate(run, names, node->b));
    case WF_SYNTAX_COMPARE:
        return wf_bool_value(compare_all(run, names, node->b, a));
    case WF_SYNTAX_CHOICE:
        return evaluate(run, names, wf_is_true(a) ? node->b : node->c);
    default:
        return apply(run, names, node, a);
    }
}

static wf_value evaluate(wf_rendering *run, scope *names, const wf_syntax *node) {
    run->line = node->line;
    if (!wf_descend(run))
        return WF_UNDEFINED;
    wf_value value = node->value;
    if (node->kind == WF_SYNTAX_NAME)
        value = look_up(run, names, node->name);
    else if (node->kind >= WF_SYNTAX_ATTRIBUTE)
        value = evaluate_with(run, names, node,
                              node->a ? evaluate(run, names, node->a) : names->captured);
    else if (node->kind != WF_SYNTAX_LITERAL)
        value = evaluate_items(run, names, node);
    run->depth--;
    return value;
}

/* ---- Statements ---- */

static wf_values items_that_pass(wf_rendering *run, scope *names, const wf_syntax *loop) {
    wf_values items = wf_items_of(run, evaluate(run, names, loop->b));
    if (!loop->c)
        return items;
    wf_growing passed = {0};
    scope *inner = scope_within(run, names);
    for (size_t i = 0; i < items.count && run->status == WEFT_OK; i++) {
        assign(run, inner, loop->a, items.items[i]);
        if (wf_is_true(evaluate(run, inner, loop->c)))
            wf_grow(run, &passed, items.items[i]);
    }
    return (wf_values){passed.items, passed.count};
}

static flow run_loop(wf_builder *output, scope *names, const wf_syntax *loop) {
    wf_rendering *run = output->run;
    wf_values items = items_that_pass(run, names, loop);
    bool finished_a_round = false;
    for (size_t i = 0; i < items.count && run->status == WEFT_OK; i++) {
        scope *inner = scope_within(run, names);
        bind(run, inner, "loop", (wf_value){WF_VALUE_LOOP, .loop = {items, i}});
        assign(run, inner, loop->a, items.items[i]);
        flow next = run_body(output, inner, loop->d);
        finished_a_round |= next == GOES_ON;
        if (next == BREAKS)
            break;
    }
    bool otherwise = loop->e && !finished_a_round;
    return otherwise ? run_body(output, scope_within(run, names), loop->e) : GOES_ON;
}

static flow run_if(wf_builder *output, scope *names, const wf_syntax *branch) {
    while (!wf_is_true(evaluate(output->run, names, branch->a))) {
        branch = branch->c;
        if (!branch || branch->kind != WF_SYNTAX_IF || branch->next)
            return run_body(output, names, branch);
    }
    return run_body(output, names, branch->b);
}

static void run_capture(wf_builder *output, scope *names, const wf_syntax *node) {
    wf_rendering *run = output->run;
    scope *inner = scope_within(run, names);
    wf_value text = inner->captured = capture(run, inner, node->b);
    if (node->c)
        text = evaluate(run, inner, node->c);
    if (node->a)
        assign(run, names, node->a, text);
    else
        wf_put_value(output, text);
}

static flow run_statement(wf_builder *output, scope *names, const wf_syntax *node) {
    wf_rendering *run = output->run;
    switch (node->kind) {
    case WF_SYNTAX_IF:
        return run_if(output, names, node);
    case WF_SYNTAX_FOR:
        return run_loop(output, names, node);
    case WF_SYNTAX_SCOPE:
        return run_body(output, scope_within(run, names), node->a);
    case WF_SYNTAX_BREAK:
        return BREAKS;
    case WF_SYNTAX_CONTINUE:
        return CONTINUES;
    case WF_SYNTAX_SET:
        assign(run, names, node->a, evaluate(run, names, node->b));
        break;
    case WF_SYNTAX_CAPTURE:
        run_capture(output, names, node);
        break;
    case WF_SYNTAX_MACRO:
        bind(run, names, node->name, (wf_value){WF_VALUE_MACRO, .macro = {node, names}});
        break;
    default:
        wf_put_value(output, evaluate(run, names, node->kind == WF_SYNTAX_PRINT ? node->a : node));
    }
    return GOES_ON;
}

static flow run_body(wf_builder *output, scope *names, const wf_syntax *body) {
    flow next = GOES_ON;
    for (; body && next == GOES_ON && wf_descend(output->run); body = body->next) {
        next = run_statement(output, names, body);
        output->run->depth--;
    }
    return next;
}

weft_status wf_template_render(wf_rendering *run, const wf_template *parsed, wf_value variables,
                               wf_string *text) {
    *text = capture(run, &(scope){.captured = variables}, parsed).string;
    run->line = 0;
    return run->status;
}

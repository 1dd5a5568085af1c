/* The values of a template, which behave as Python's do, and the rendering that they live in.
 *
 * A failure sticks to the rendering. From then on each function gives an empty result and each loop
 * ends, so only the caller of the whole checks for it. */
#ifndef WF_TOKENIZER_TEMPLATE_VALUE_H
#define WF_TOKENIZER_TEMPLATE_VALUE_H

#include "formats/json.h"
#include "tokenizer/stages/added.h"

typedef enum wf_value_kind {
    WF_VALUE_UNDEFINED,
    WF_VALUE_NONE,
    WF_VALUE_BOOL,
    WF_VALUE_INTEGER,
    WF_VALUE_FLOAT,
    WF_VALUE_STRING,
    WF_VALUE_LIST,
    WF_VALUE_TUPLE,
    WF_VALUE_GENERATOR, /* as `map` and `select` give: a list that is true even when empty */
    WF_VALUE_DICT,
    WF_VALUE_NAMESPACE,
    WF_VALUE_LOOP,
    WF_VALUE_MACRO,
    WF_VALUE_FUNCTION
} wf_value_kind;

/* Well-formed UTF-8, with no NUL after it. */
typedef struct wf_string {
    const char *bytes;
    size_t size;
    const wf_origin *origins; /* of each byte; NULL if all have this one: */
    wf_origin origin;
    bool is_markup; /* from `safe`; what is added to it is escaped for HTML */
} wf_string;

typedef struct wf_value wf_value;
typedef struct wf_rendering wf_rendering;
typedef struct wf_arguments wf_arguments;

typedef struct wf_values {
    const wf_value *items;
    size_t count;
} wf_values;

/* A filter, a test, a method or a global function. `self` is what it is applied to. */
typedef wf_value wf_callable(wf_rendering *run, wf_value self, const wf_arguments *arguments);

struct wf_value {
    wf_value_kind kind;
    union {
        const char *missing; /* the name of what is undefined, if it has one */
        int64_t integer;     /* also of a bool */
        double real;
        wf_string string;
        wf_values list;
        struct wf_dict *dict; /* also of a namespace */
        struct {
            wf_values list;
            size_t index;
        } loop;
        struct {
            const struct wf_syntax *definition;
            struct wf_scope *scope;
        } macro;
        struct {
            wf_callable *call;
            const wf_value *self; /* optional */
        } function;
    };
};

typedef struct wf_dict {
    struct wf_entry {
        wf_value key, value;
    } *entries;
    size_t count, capacity;
} wf_dict;

enum {
    WF_MOST_ARGUMENTS = 32
};

struct wf_arguments {
    wf_value values[WF_MOST_ARGUMENTS];
    const char *names[WF_MOST_ARGUMENTS]; /* NULL for those that are given by position */
    int count;
};

/* The argument with this name, or else at this position, or else an undefined value. */
wf_value wf_argument(const wf_arguments *arguments, int position, const char *name);

typedef struct wf_named_function {
    const char *name;
    wf_callable *call;
} wf_named_function;

/* ---- The rendering ---- */

struct wf_rendering {
    wf_arena arena;
    const weft_host *host;
    double time; /* that `strftime_now` prints, as the host's `local_time`; 0 asks the host */
    weft_status status;
    int line, depth;
    int64_t steps_left, bytes_left, most_text;
};

/* A rendering whose limits are in proportion to the bytes of its data. Free its arena. */
wf_rendering wf_rendering_start(const weft_host *host, size_t data_size);

/* Fails, unless the rendering has failed already, and gives an undefined value. */
wf_value wf_raise(wf_rendering *run, weft_status status, const char *format, ...) WF_PRINTF(3, 4);

/* Fails because a value cannot be put to this use, such as "call". */
wf_value wf_cannot(wf_rendering *run, const char *use, wf_value value);

/* Count work, in steps or in bytes that are read. Both are false after any failure. */
bool wf_spend(wf_rendering *run, size_t steps);
bool wf_spend_bytes(wf_rendering *run, size_t bytes);

/* Goes one level deeper, if it may. The caller then lowers `depth` again. */
bool wf_descend(wf_rendering *run);

/* Zeroed room, or NULL after a failure. */
void *wf_room(wf_rendering *run, size_t count, size_t item_size);

/* ---- Values ---- */

#define WF_UNDEFINED ((wf_value){WF_VALUE_UNDEFINED})
#define WF_NONE ((wf_value){WF_VALUE_NONE})

wf_value wf_bool_value(bool truth);
wf_value wf_integer_value(int64_t integer);
wf_value wf_float_value(double real);
wf_value wf_string_value(wf_string string);
wf_value wf_list_value(wf_value_kind kind, const wf_value *items, size_t count);

/* A string of the template's own. It is not copied. */
wf_string wf_literal(const char *text);

wf_string wf_substring(wf_string text, size_t start, size_t end);

/* JSON has one kind of number, so each whole one is an integer. Strings are not copied. */
wf_value wf_value_from_json(wf_rendering *run, const wf_json *json, wf_origin origin);

bool wf_is_integer(wf_value value); /* or a bool */
bool wf_is_number(wf_value value);
bool wf_is_list(wf_value value);  /* or a tuple, or a generator */
bool wf_is_given(wf_value value); /* neither undefined nor none */
bool wf_is_true(wf_value value);
double wf_real_of(wf_value number);

/* These fail for a value of another kind. */
int64_t wf_need_integer(wf_rendering *run, wf_value value);
wf_string wf_need_string(wf_rendering *run, wf_value value);

bool wf_values_equal(wf_rendering *run, wf_value a, wf_value b);

/* Below zero if `a` comes first, and above if `b` does. */
int wf_values_order(wf_rendering *run, wf_value a, wf_value b);

/* What a loop over the value gives: items, keys or characters. */
wf_values wf_items_of(wf_rendering *run, wf_value value);

/* The items in the order of their keys, of which there are as many. Equal ones keep their order. */
wf_values wf_sorted(wf_rendering *run, wf_values items, const wf_value *keys, bool reversed);

/* A list that grows. A zeroed one is empty and ready. */
typedef struct wf_growing {
    wf_value *items;
    size_t count, capacity;
} wf_growing;

void wf_grow(wf_rendering *run, wf_growing *list, wf_value item);
wf_value wf_grown(const wf_growing *list, wf_value_kind kind);

wf_value wf_new_dict(wf_rendering *run, wf_value_kind kind);
wf_value *wf_dict_find(wf_rendering *run, const wf_dict *dict, wf_value key);
void wf_dict_set(wf_rendering *run, wf_value dict, wf_value key, wf_value value);

/* The value under a string in a dict; undefined if there is none, or no dict. */
wf_value wf_dict_get(wf_rendering *run, wf_value dict, const char *key);

/* A list of tuples, each of a key and its value. */
wf_value wf_dict_pairs(wf_rendering *run, wf_value dict);

#endif

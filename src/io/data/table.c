/* CSV and TSV. The header is the first row that names the wanted column under some separator, which
 * settles both where the table starts and how it is separated. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "io/data/reader.h"

#define SEPARATORS ",;\t|"
#define SEPARATOR_HINT "sep=" /* Excel's first line, with the separator after it */

enum {
    MOST_TITLE_ROWS = 20,
    MOST_CELLS = 1 << 20, /* of a row */
    MOST_NAMES_SHOWN = 12,
    LONGEST_NAME_SHOWN = 40,
    MOST_COMPARED = 256, /* cells of a row, with those of the header */
    DECIMAL = 10,
    NO_SEPARATOR = '\0' /* of a table with one column; no file has this byte */
};

typedef struct cell {
    const char *text; /* within its quotes, if it has them */
    size_t size;
    bool quoted;
} cell;

typedef WF_LIST(cell) cells;

typedef struct table {
    wf_data_reader *reader;
    const char *name;                   /* of the wanted column */
    char separators[sizeof SEPARATORS]; /* that it may have */
    int most_titles;
    bool of_records; /* several cells make a record, and the wanted column is the reply's */
    char separator;
    size_t start;            /* of the first row, of the latest of the files that were joined */
    size_t row_at;           /* where the latest row starts */
    size_t at;               /* the next byte */
    size_t joined_at;        /* after the latest byte order mark, which starts another file; or 0 */
    const char *long_row_at; /* a row past the limit that the search for a header met */
    int column;              /* from 0 */
    int width;               /* the cells of the header */
    int named_width;         /* without the empty ones at its end */
    wf_arena arena;
    cells row, header;
    wf_text unquoted;
} table;

/* ---- Rows ---- */

static bool ends_cell(const table *state, size_t at) {
    if (at == state->reader->size)
        return true;
    char byte = state->reader->text[at];
    return byte == state->separator || byte == '\n' || byte == '\r';
}

static size_t skip_padding(const table *state, size_t at) {
    while (!ends_cell(state, at) && wf_is_blank(state->reader->text[at]))
        at++;
    return at;
}

/* Reads a cell whose opening quote is at `open`. False if the quotes do not enclose a whole one. */
static bool read_quoted(table *state, size_t open, cell *found) {
    const char *text = state->reader->text;
    size_t size = state->reader->size;
    for (size_t at = open + 1; at < size; at++) {
        if (text[at] != '"')
            continue;
        if (at + 1 < size && text[at + 1] == '"') {
            at++;
            continue;
        }
        *found = (cell){text + open + 1, at - open - 1, true};
        state->at = skip_padding(state, at + 1);
        return ends_cell(state, state->at);
    }
    return false;
}

/* TSV is often written with no quoting, so there a quote that encloses no cell is text. */
static bool read_cell(table *state, cell *found) {
    const char *text = state->reader->text;
    size_t start = skip_padding(state, state->at);
    if (!ends_cell(state, start) && text[start] == '"') {
        if (read_quoted(state, start, found))
            return true;
        if (state->separator != '\t' && state->reader->format != WEFT_DATA_TSV)
            return false;
    }
    size_t end = start;
    while (!ends_cell(state, end))
        end++;
    state->at = end;
    while (end > start && wf_is_blank(text[end - 1]))
        end--;
    *found = (cell){text + start, end - start};
    return true;
}

/* The number of cells up to the last that is not empty. */
static int filled_width(const table *state) {
    int width = state->row.count;
    while (width > 0 && state->row.items[width - 1].size == 0)
        width--;
    return width;
}

static weft_status fail_long_row(void) {
    return wf_fail(WEFT_ERROR_LIMIT, "the row passes the limit of %d cells", MOST_CELLS);
}

/* Reads the next row that is not empty. At the end of the file it has no cells. */
static weft_status read_row(table *state) {
    const wf_data_reader *reader = state->reader;
    state->row.count = 0;
    while (state->at < reader->size && filled_width(state) == 0) {
        state->row.count = 0;
        size_t bom = wf_utf8_bom_size(reader->text + state->at, reader->size - state->at);
        state->row_at = state->at += bom;
        if (bom > 0)
            state->joined_at = state->at;
        for (bool more = true; more; state->at++) {
            cell found;
            if (!read_cell(state, &found))
                return wf_fail(WEFT_ERROR_FORMAT,
                               "cell %d opens a quote that does not close at its end; a quote "
                               "within quotes is written twice",
                               state->row.count + 1);
            if (state->row.count == MOST_CELLS)
                return fail_long_row();
            if (!WF_PUSH(&state->arena, &state->row, found))
                return wf_fail_memory();
            more = state->at < reader->size && reader->text[state->at] == state->separator;
        }
        if (state->at < reader->size && memcmp(reader->text + state->at - 1, "\r\n", 2) == 0)
            state->at++;
    }
    state->row.count = filled_width(state) > 0 ? state->row.count : 0;
    return WEFT_OK;
}

/* ---- The header ---- */

/* Goes to the start of a file, and past Excel's line that gives its separator. */
static void start_at(table *state, size_t at) {
    const wf_data_reader *reader = state->reader;
    char only = reader->options->separator;
    size_t hint = strlen(SEPARATOR_HINT);
    if (reader->size - at > hint && memcmp(reader->text + at, SEPARATOR_HINT, hint) == 0) {
        if (!only)
            only = reader->text[at + hint];
        at += hint + 1;
    }
    state->start = at;
    snprintf(state->separators, sizeof state->separators, "%s",
             only ? (char[]){only, '\0'} : SEPARATORS);
}

static void rewind_with(table *state, char separator, size_t at) {
    state->separator = separator;
    state->at = at;
}

/* How many cells of the row have the wanted name. `column` becomes the last of them. */
static int count_named(const table *state, int *column) {
    int count = 0;
    for (int i = 0; i < state->row.count; i++)
        if (wf_data_name_is(state->row.items[i].text, state->row.items[i].size, state->name)) {
            *column = i;
            count++;
        }
    return count;
}

typedef struct candidate {
    char separator;
    size_t at;
    int width; /* 0 if there is no candidate */
    bool separated;
} candidate;

/* A title may have stray quotes, so a row that cannot be read is passed over, as an empty one. */
static void read_row_or_title(table *state) {
    const wf_data_reader *reader = state->reader;
    weft_status status = read_row(state);
    if (status == WEFT_OK)
        return;
    if (status == WEFT_ERROR_LIMIT)
        state->long_row_at = &reader->text[state->row_at];
    state->row.count = 0;
    state->at = state->row_at;
    while (state->at < reader->size && !strchr("\r\n", reader->text[state->at]))
        state->at++;
}

/* The first row of several cells under this separator, or else the first of one. If `named`, it
 * must have the name. A row right below one as wide is data, whatever its cells say. A spreadsheet
 * pads a title with empty cells, so those do not count. */
static candidate find_row_with(table *state, char separator, bool named) {
    candidate found = {0};
    int width_above = 0;
    rewind_with(state, separator, state->start);
    for (int i = 0; i <= state->most_titles && found.width <= 1; i++) {
        size_t end_above = state->at;
        read_row_or_title(state);
        int width = filled_width(state);
        bool is_data = width > 1 && width == width_above && state->row_at == end_above;
        if (!is_data && width > found.width && (!named || count_named(state, &(int){0}) > 0))
            found = (candidate){separator, state->row_at, width, state->row.count > 1};
        width_above = width;
    }
    return found;
}

/* Several cells beat one, which may be a title. Then the earlier header wins, or the wider row. */
static candidate find_row(table *state, bool named) {
    candidate best = {0};
    for (const char *separator = state->separators; *separator; separator++) {
        candidate found = find_row_with(state, *separator, named);
        bool by_place = named && best.width > 1 && found.width > 1 && found.at != best.at;
        bool wider = found.width > best.width ||
                     (found.width == best.width && found.separated && !best.separated);
        if (by_place ? found.at < best.at : wider)
            best = found;
    }
    return best;
}

static weft_status fail_no_header(table *state) {
    if (state->long_row_at)
        return wf_data_blame(state->reader, (size_t)(state->long_row_at - state->reader->text),
                             fail_long_row());
    candidate likeliest = find_row(state, false);
    rewind_with(state, likeliest.separator, likeliest.at);
    WF_TRY(wf_data_blame(state->reader, likeliest.at, read_row(state)));
    if (state->row.count == 0)
        return wf_fail(WEFT_ERROR_FORMAT, "%s holds no text", state->reader->file->path);
    wf_text names = {0};
    for (int i = 0; i < state->row.count && i < MOST_NAMES_SHOWN; i++) {
        const cell *name = &state->row.items[i];
        size_t size = name->size < LONGEST_NAME_SHOWN ? name->size : LONGEST_NAME_SHOWN;
        while (size < name->size &&
               !wf_utf8_decode(name->text + size, name->size - size, &(uint32_t){0}))
            size--;
        wf_text_printf(&names, "%s", i > 0 ? ", " : "");
        wf_text_json_string(&names, name->text, size);
    }
    weft_status status = wf_data_fail(state->reader, likeliest.at,
                                      "no column is named \"%s\" among %s; choose a column by its "
                                      "name, or by its number if there is no header",
                                      state->name, wf_text_string(&names));
    wf_text_free(&names);
    return status;
}

static bool has_a_number(const table *state) {
    for (int i = 0; i < state->row.count; i++) {
        const cell *one = &state->row.items[i];
        size_t digits = 0;
        while (digits < one->size && strchr("0123456789+-.,:/ ", one->text[digits]))
            digits++;
        if (digits > 0 && digits == one->size)
            return true;
    }
    return false;
}

static int count_shared(const cells *row, const cells *header) {
    int count = 0;
    for (const cell *a = row->items; a < row->items + wf_min(row->count, MOST_COMPARED); a++) {
        bool shared = false;
        for (int i = 0; i < wf_min(header->count, MOST_COMPARED) && a->size > 0 && !shared; i++)
            shared =
                wf_data_names_match(a->text, a->size, header->items[i].text, header->items[i].size);
        count += shared;
    }
    return count;
}

/* As in files that were joined, whose columns may differ, or that were printed by the page. */
static bool is_header_again(const table *state) {
    if (count_named(state, &(int){0}) != 1)
        return false;
    if (state->named_width == 1)
        return filled_width(state) == 1 &&
               state->row.items[0].size == state->header.items[0].size &&
               memcmp(state->row.items[0].text, state->header.items[0].text,
                      state->row.items[0].size) == 0;
    int needed = state->header.items[0].size == 0 && state->row.items[0].size == 0 ? 1 : 2;
    return count_shared(&state->row, &state->header) >= needed;
}

/* The row that was just read becomes the header. */
static weft_status take_header(table *state) {
    if (count_named(state, &state->column) > 1)
        return wf_data_fail(state->reader, state->row_at,
                            "two columns are named \"%s\"; rename one", state->name);
    state->width = state->row.count;
    state->named_width = filled_width(state);
    state->header.count = 0;
    for (int i = 0; i < state->named_width; i++)
        if (!WF_PUSH(&state->arena, &state->header, state->row.items[i]))
            return wf_fail_memory();
    return WEFT_OK;
}

/* A title such as "Export type,text" passes for the header. Gives the one row soon after it that
 * could be the header as well, if there is just one; a value that many rows have is data. */
static candidate find_rival(table *state) {
    candidate rival = {0};
    for (int i = 0; i < MOST_TITLE_ROWS; i++) {
        read_row_or_title(state);
        if (state->joined_at > state->start)
            break;
        if (count_named(state, &(int){0}) == 0 || is_header_again(state))
            continue;
        if (rival.width > 0 || has_a_number(state) || filled_width(state) == 1)
            return (candidate){0};
        rival = (candidate){state->separator, state->row_at, filled_width(state), true};
    }
    return rival;
}

static weft_status take_header_at(table *state, candidate header) {
    if (!header.separated)
        header.separator = NO_SEPARATOR;
    rewind_with(state, header.separator, header.at);
    WF_TRY(read_row(state));
    return take_header(state);
}

static weft_status read_header(table *state) {
    candidate header = find_row(state, true);
    if (state->arena.failed)
        return wf_fail_memory();
    if (header.width == 0)
        return fail_no_header(state);
    WF_TRY(take_header_at(state, header));
    state->joined_at = 0;
    candidate rival = find_rival(state);
    if (rival.width > 0 && rival.width <= header.width)
        return wf_data_fail(
            state->reader, header.at,
            "both this row and line %zu could be the header, as each has a cell "
            "\"%s\"; if this one is a title delete it, and if not rename the column",
            wf_data_line_of(state->reader, rival.at), state->name);
    state->joined_at = 0;
    return take_header_at(state, rival.width > 0 ? rival : header);
}

/* With no header to go by, the separator is the one that the format is named after. */
static char usual_separator(const table *state) {
    const wf_data_reader *reader = state->reader;
    if (strlen(state->separators) == 1)
        return state->separators[0];
    if (reader->format != WEFT_DATA_BY_NAME)
        return reader->format == WEFT_DATA_TSV ? '\t' : ',';
    const char *end = memchr(reader->text, '\n', reader->size);
    return memchr(reader->text, '\t', end ? (size_t)(end - reader->text) : reader->size) ? '\t'
                                                                                         : ',';
}

/* A number that no column has may be a column's name, such as 2024. */
static weft_status start_by_number(table *state, long number) {
    rewind_with(state, usual_separator(state), state->start);
    weft_status status = read_row(state);
    WF_TRY(wf_data_blame(state->reader, state->row_at, status));
    const int count = state->row.count;
    const size_t first_at = state->row_at;
    if (number < 1 || number > count) {
        int width = find_row(state, true).width;
        if (width > 0 && (number < 1 || number > width))
            return read_header(state);
        return wf_data_fail(
            state->reader, first_at,
            "there is no column %ld among %d; if that is too few, give the separator", number,
            count);
    }
    state->column = (int)number - 1;
    state->width = state->named_width = count;
    state->at = state->start;
    return WEFT_OK;
}

/* ---- The body ---- */

/* Leaves the cell's text in `unquoted`. */
static weft_status unquote(table *state, cell chosen) {
    if (chosen.size > WF_MOST_RECORD_BYTES)
        return wf_data_fail(state->reader, state->row_at, "one cell passes the limit of 1 GiB");
    wf_text *text = &state->unquoted;
    text->length = 0;
    wf_text_append(text, chosen.text, chosen.size);
    if (text->failed)
        return wf_fail_memory();
    text->length = 0;
    for (size_t i = 0; i < chosen.size; i += 1 + (chosen.quoted && chosen.text[i] == '"'))
        text->data[text->length++] = chosen.text[i];
    return WEFT_OK;
}

static weft_status take_as_record(table *state, json_t *record) {
    for (int i = 0; i < state->header.count; i++) {
        const cell *name = &state->header.items[i];
        WF_TRY(unquote(state, state->row.items[i]));
        if (name->size > 0 && json_object_getn(record, name->text, name->size))
            return wf_data_fail(state->reader, state->row_at,
                                "two columns are named \"%.*s\"; rename one",
                                (int)wf_min((int64_t)name->size, LONGEST_NAME_SHOWN), name->text);
        if (json_object_setn_new(record, name->text, name->size,
                                 json_stringn(state->unquoted.data, state->unquoted.length)) != 0)
            return wf_fail_memory();
    }
    return wf_record_take(state->reader, state->row_at, record);
}

static weft_status take_row(table *state) {
    if (state->row.count < state->named_width || filled_width(state) > state->width)
        return wf_data_fail(state->reader, state->row_at,
                            "the table has %d columns and this row has %d; a text with the "
                            "separator or a line break in it needs quotes",
                            state->width, state->row.count);
    if (state->of_records) {
        json_t *record = json_object();
        weft_status status = record ? take_as_record(state, record) : wf_fail_memory();
        json_decref(record);
        return status;
    }
    WF_TRY(unquote(state, state->row.items[state->column]));
    wf_data_record record = {WF_RECORD_TEXT, .text = state->unquoted.data,
                             .size = state->unquoted.length, true, true};
    return wf_data_emit(state->reader, state->row_at, record);
}

/* A table that lacks the column of texts may have prompts and replies. */
static void look_for_replies(table *state) {
    const weft_corpus_options *options = state->reader->options;
    const char *wanted = state->name, *comma = strrchr(wanted, ',');
    const char *const listed[] = {options->preferences ? "chosen" : comma ? comma + 1 : NULL, NULL};
    if (!options->preferences && find_row(state, true).width > 0)
        return;
    bool is_settled = options->preferences || options->column;
    for (const char *const *name = is_settled ? listed : wf_reply_keys; *name; name++) {
        state->name = *name;
        state->of_records = find_row(state, true).width > 1;
        if (state->of_records)
            return;
    }
    state->name = options->preferences ? listed[0] : wanted;
}

static weft_status read_table(table *state) {
    char *end;
    long number = strtol(state->name, &end, DECIMAL);
    if (*end != '\0')
        look_for_replies(state);
    WF_TRY(*end == '\0' ? start_by_number(state, number) : read_header(state));
    for (;;) {
        state->joined_at = 0;
        weft_status status = read_row(state);
        bool has_header = state->header.count > 0;
        if (has_header && state->joined_at > 0 && (status != WEFT_OK || state->row.count > 0)) {
            start_at(state, state->joined_at);
            WF_TRY(read_header(state));
            continue;
        }
        WF_TRY(wf_data_blame(state->reader, state->row_at, status));
        if (state->row.count == 0)
            return WEFT_OK;
        WF_TRY(has_header && is_header_again(state) ? take_header(state) : take_row(state));
    }
}

static table table_of(wf_data_reader *reader) {
    const char *column = reader->options->column;
    return (table){reader, column ? column : "text", .most_titles = MOST_TITLE_ROWS};
}

bool wf_data_has_header(wf_data_reader *reader, bool titles) {
    table state = table_of(reader);
    start_at(&state, 0);
    state.most_titles = titles ? MOST_TITLE_ROWS : 0;
    bool found = find_row(&state, true).width > 1;
    wf_arena_free(&state.arena);
    return found;
}

weft_status wf_data_read_table(wf_data_reader *reader) {
    table state = table_of(reader);
    start_at(&state, 0);
    weft_status status = read_table(&state);
    wf_text_free(&state.unquoted);
    wf_arena_free(&state.arena);
    return status;
}

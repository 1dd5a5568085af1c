/* CommonMark, with GitHub's tables. What a page says never becomes markup. */
#include <string.h>

#include "io/document/formats.h"
#include "io/document/rows.h"

#define SPECIAL "\\`*_[]<>|&~#$"
#define SPECIAL_AT_START "-+="
#define DIGITS "0123456789"

static void write_inline(wf_text *text, const char *plain, size_t size) {
    for (size_t i = 0; i < size; i++)
        wf_text_printf(text, "%s%c", strchr(SPECIAL, plain[i]) ? "\\" : "", plain[i]);
}

/* For the start of a block, where a number or a dash could open a list, and spaces code. */
static void write_start(wf_text *text, const char *plain) {
    plain += strspn(plain, " \t");
    const size_t digits = strspn(plain, DIGITS);
    const char *next = plain + digits;
    const bool is_mark = digits > 0 ? (*next == '.' || *next == ')') && strchr(" ", next[1])
                                    : *next != '\0' && strchr(SPECIAL_AT_START, *next);
    wf_text_printf(text, "%.*s%s", (int)digits, plain, is_mark ? "\\" : "");
    write_inline(text, next, strlen(next));
}

static void write_paragraph(wf_text *text, const char *plain) {
    const size_t mark = wf_list_mark_size(plain);
    if (mark > 0 && plain[mark] == ' ') {
        const bool is_numbered = strchr(DIGITS, *plain) != NULL;
        wf_text_printf(text, "%.*s ", is_numbered ? (int)mark : 1, is_numbered ? plain : "-");
        plain += mark;
    }
    write_start(text, plain);
}

/* Markdown has no table without a header, so the first row is that. */
static void write_table(wf_text *text, const char *plain) {
    int columns = 0;
    for (bool is_header = true;; plain++) {
        const size_t size = strcspn(plain, "\t\n");
        wf_text_printf(text, "| ");
        write_inline(text, plain, size);
        plain += size;
        columns += is_header;
        wf_text_printf(text, "%s", *plain == '\t' ? " " : *plain == '\n' ? " |\n" : " |");
        if (*plain == '\0')
            return;
        for (int i = 0; is_header && *plain == '\n' && i < columns; i++)
            wf_text_printf(text, "|---%s", i + 1 < columns ? "" : "|\n");
        is_header = is_header && *plain == '\t';
    }
}

void wf_write_markdown_page(wf_text *text, const wf_written_page *written) {
    const weft_page *page = written->page;
    if (written->is_named) {
        wf_text_printf(text, "%s<!-- ", written->index > 0 ? "\n" : "");
        wf_write_escaped(text, written->path);
        wf_text_printf(text, ", page %d -->\n", page->number);
    }
    for (const weft_block *block = page->blocks; block < page->blocks + page->block_count;
         block++) {
        wf_text_printf(text, "%s%s", written->index > 0 || text->length > 0 ? "\n" : "",
                       block->kind == WEFT_BLOCK_HEADING ? "## " : "");
        if (block->kind == WEFT_BLOCK_TABLE)
            write_table(text, block->text);
        else if (block->kind == WEFT_BLOCK_HEADING)
            write_inline(text, block->text, strlen(block->text));
        else
            write_paragraph(text, block->text);
        wf_text_printf(text, "\n");
    }
}

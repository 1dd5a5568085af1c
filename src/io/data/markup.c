/* The text of HTML and of Word's DOCX, through libxml2's SAX interface. Only the handlers here are
 * called, and none of them loads anything, so a document cannot lead to an address or a file. */
#include <libxml/HTMLparser.h>
#include <libxml/parser.h>
#include <string.h>

#include "base/utf8.h"
#include "io/data/convert.h"
#include "io/data/encoding.h"
#include "io/data/reader.h"
#include "io/host/words.h"
#include "io/os/library.h"

/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(xmlInitParser) X(xmlNewSAXParserCtxt) X(htmlNewSAXParserCtxt) X(xmlCtxtReadMemory)           \
    X(htmlCtxtReadMemory) X(xmlStopParser) X(xmlFreeParserCtxt)
/* clang-format on */

#define IS_NAMED(name, ...) wf_is_among((const char *)(name), WF_WORDS(__VA_ARGS__))

enum {
    MOST_DEPTH = 1000,
    BLOCK_BYTES = 16 * 1024,
    ATTRIBUTE_FIELDS = 5 /* in SAX 2: its name, prefix and namespace, and its value's two ends */
};

/* What stands between two pieces of text is the widest that was asked for. */
typedef enum gap {
    NO_GAP,
    SPACE,
    LINE,
    PARAGRAPH
} gap;

typedef struct page {
    struct {
        FUNCTIONS(WF_FUNCTION_FIELD)
    } call;
    xmlParserCtxt *parser;
    weft_status status;
    wf_text *text;
    gap pending;
    int tabs;           /* owed for the cells that have ended in this row */
    bool cell_is_empty; /* so that its first paragraph stays in the row */
    /* Of the row that is being read: where its text starts, and how many cells it has so far. */
    size_t row_start;
    int cells;
    bool is_row_of_data; /* and not one that lays out the page, with titles or tables in it */
    int depth;
    /* The depth of the outermost element that is left out, or whose spaces are kept; or 0. */
    int hidden_at, literal_at;
    bool run_is_hidden;
} page;

/* ---- Laying out the text ---- */

static void ask_for(page *self, gap wanted) {
    if (!self->cell_is_empty && wanted > self->pending)
        self->pending = wanted;
}

static void put(page *self, const char *bytes, size_t size) {
    static const char *const gaps[] = {"", " ", "\n", "\n\n"};
    wf_text *text = self->text;
    const char *owed = text->length > 0 ? gaps[self->pending] : "";
    if (self->pending >= LINE && text->length > 0 && text->data[text->length - 1] == '\n')
        owed++;
    if (self->pending != SPACE || self->tabs == 0)
        wf_text_append(text, owed, strlen(owed));
    for (; self->tabs > 0; self->tabs--)
        wf_text_append(text, "\t", 1);
    wf_text_append(text, bytes, size);
    self->pending = NO_GAP;
    self->cell_is_empty = false;
}

static void break_line(page *self) {
    ask_for(self, self->pending >= LINE ? PARAGRAPH : LINE);
}

/* Puts a row on one line, with a space between the paragraphs of a cell. */
static void join_row(page *self) {
    wf_text *text = self->text;
    if (text->length <= self->row_start)
        return;
    char *to = text->data + self->row_start;
    to += strspn(to, "\n");
    for (const char *from = to; from < text->data + text->length; from++)
        if (*from != '\n')
            *to++ = *from;
        else if (to[-1] != ' ')
            *to++ = ' ';
    *to = '\0';
    text->length = (size_t)(to - text->data);
}

/* A table's parts have the same names in both formats, but for its cells. */
static void mark_table(page *self, const xmlChar *name, bool starts) {
    if (IS_NAMED(name, "td", "th", "tc")) {
        if (!starts && !self->cell_is_empty)
            self->pending = NO_GAP;
        self->tabs += !starts;
        self->cells += starts;
        self->cell_is_empty = starts;
    } else if (IS_NAMED(name, "tr", "table", "tbl")) {
        if (!starts && self->is_row_of_data && self->cells > 1)
            join_row(self);
        self->row_start = self->text->length;
        self->is_row_of_data = starts && IS_NAMED(name, "tr");
        self->cells = self->tabs = 0;
        self->cell_is_empty = false;
        ask_for(self, IS_NAMED(name, "tr") ? LINE : PARAGRAPH);
    }
}

static void stop(page *self, weft_status status) {
    self->status = status;
    self->call.xmlStopParser(self->parser);
}

/* Both give whether the element is shown. */
static bool enter(page *self, bool hides) {
    if (++self->depth > MOST_DEPTH)
        stop(self, wf_fail(WEFT_ERROR_LIMIT, "nests its elements deeper than the limit of %d",
                           MOST_DEPTH));
    if (hides && !self->hidden_at)
        self->hidden_at = self->depth;
    return !self->hidden_at;
}

static bool leave(page *self) {
    bool shown = !self->hidden_at;
    if (self->hidden_at == self->depth)
        self->hidden_at = 0;
    if (self->literal_at == self->depth)
        self->literal_at = 0;
    self->depth--;
    return shown;
}

static weft_status fail_too_large(void) {
    return wf_fail(WEFT_ERROR_LIMIT, "has more markup than the limit of %zu MiB",
                   WF_MOST_MARKUP_BYTES / (size_t)WF_MIB);
}

/* HTML's mistakes are mended as a browser would, and are not fatal. */
static void on_error(void *user, const xmlError *error) {
    page *self = user;
    if (self->status != WEFT_OK || error->level != XML_ERR_FATAL)
        return;
    const char *cause = error->message ? error->message : "";
    self->status = error->code == XML_ERR_NO_MEMORY ? wf_fail_memory()
                                                    : wf_fail(WEFT_ERROR_FORMAT, "is damaged: %.*s",
                                                              (int)strcspn(cause, "\n"), cause);
}

static weft_status parse(xmlSAXHandler handlers, const char *bytes, size_t size,
                         const char *encoding, wf_text *text) {
    static const wf_library library = {"libxml2.so.16", "libxml2.16.dylib", "libxml2.dll"};
    static const char *const names[] = {FUNCTIONS(WF_FUNCTION_NAME) NULL};
    const bool is_html = handlers.startElement != NULL;
    page self = {.text = text};
    WF_TRY(wf_cannot_be_read(wf_library_load(&library, names, &self.call, "reading HTML or DOCX")));
    self.call.xmlInitParser();
    handlers.initialized = XML_SAX2_MAGIC;
    handlers.serror = on_error;
    self.parser = (is_html ? self.call.htmlNewSAXParserCtxt
                           : self.call.xmlNewSAXParserCtxt)(&handlers, &self);
    if (!self.parser)
        return wf_fail_memory();
    /* The limits that XML_PARSE_HUGE lifts are lower than those of this file. */
    (is_html ? self.call.htmlCtxtReadMemory : self.call.xmlCtxtReadMemory)(
        self.parser, bytes, (int)size, NULL, encoding, XML_PARSE_NONET | XML_PARSE_HUGE);
    self.call.xmlFreeParserCtxt(self.parser);
    if (text->length > 0 && text->data[text->length - 1] != '\n')
        wf_text_append(text, "\n", 1);
    return self.status == WEFT_OK && text->failed ? wf_fail_memory() : self.status;
}

/* ---- HTML ---- */

static void mark_html(page *self, const xmlChar *name, bool starts) {
    if (IS_NAMED(name, "h1", "h2", "pre", "article", "main"))
        self->is_row_of_data = false;
    if (IS_NAMED(name, "p", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "blockquote", "hr",
                 "article", "section", "main", "header", "footer", "aside", "figure", "dl",
                 "address", "form"))
        ask_for(self, PARAGRAPH);
    else if (IS_NAMED(name, "div", "ul", "ol", "li", "dt", "dd", "caption", "figcaption", "details",
                      "summary", "fieldset", "legend", "center"))
        ask_for(self, LINE);
    else if (starts && IS_NAMED(name, "br"))
        break_line(self);
    else if (IS_NAMED(name, "button"))
        ask_for(self, SPACE);
    else
        mark_table(self, name, starts);
}

/* Moves past a word of CSS in any letter case, with the blanks and any colon around it, if it is
 * next. */
static bool skip_word(const char **at, const char *word) {
    const char *start = *at + strspn(*at, " \t\r\n");
    if (!wf_data_name_is(start, strcspn(start, " \t\r\n:;!"), word))
        return false;
    *at = start + strlen(word);
    *at += strspn(*at, " \t\r\n:");
    return true;
}

static bool hides_its_element(const xmlChar *attribute, const char *value) {
    if (!IS_NAMED(attribute, "style"))
        return IS_NAMED(attribute, "hidden");
    for (const char *at = value; at; at = strchr(at, ';')) {
        at += *at == ';';
        if (skip_word(&at, "display") && skip_word(&at, "none"))
            return true;
    }
    return false;
}

static void start_html(void *user, const xmlChar *name, const xmlChar **attributes) {
    page *self = user;
    bool hides = IS_NAMED(name, "title", "script", "style", "noscript", "template", "svg", "iframe",
                          "noembed", "noframes", "select", "nav", "rp", "rt", "annotation");
    for (; attributes && *attributes; attributes += 2)
        hides |= hides_its_element(attributes[0], (const char *)attributes[1]);
    if (!enter(self, hides))
        return;
    mark_html(self, name, true);
    if (!self->literal_at && IS_NAMED(name, "pre", "textarea"))
        self->literal_at = self->depth;
}

static void end_html(void *user, const xmlChar *name) {
    if (leave(user))
        mark_html(user, name, false);
}

static void take_html(void *user, const xmlChar *characters, int size) {
    page *self = user;
    const char *text = (const char *)characters;
    for (int at = 0, end; at < size && !self->hidden_at; at = end + 1) {
        for (end = at; end < size && !wf_is_blank(text[end]) && text[end] != '\f'; end++) {
        }
        if (end > at)
            put(self, text + at, (size_t)(end - at));
        if (end < size && !self->literal_at)
            ask_for(self, SPACE);
        else if (end < size && (text[end] != '\n' || self->pending < LINE))
            put(self, text + end, 1);
    }
}

/* Only a page that is not UTF-8 is left to say what it is, since many are converted and keep their
 * old <meta>. */
weft_status wf_html_text(const weft_bytes *bytes, const char *encoding, wf_text *text) {
    if (bytes->size > WF_MOST_MARKUP_BYTES)
        return fail_too_large();
    encoding = wf_encoding_of(bytes, encoding);
    wf_text converted = {0};
    weft_status status = encoding ? wf_encoding_convert(encoding, bytes, &converted) : WEFT_OK;
    if (status == WEFT_ERROR_FORMAT)
        status = wf_fail(status, "is not %s text: it %s", encoding, weft_last_error());
    const char *markup = encoding ? wf_text_string(&converted) : bytes->data;
    size_t size = encoding ? converted.length : bytes->size, bom = wf_utf8_bom_size(markup, size);
    if (status == WEFT_OK && memchr(markup, '\0', size))
        status = wf_fail(WEFT_ERROR_FORMAT, "is binary or not UTF-8 text");
    const xmlSAXHandler handlers = {.startElement = start_html,
                                    .endElement = end_html,
                                    .characters = take_html,
                                    .ignorableWhitespace = take_html};
    if (status == WEFT_OK && size > bom)
        status = parse(handlers, markup + bom, size - bom,
                       wf_utf8_is_valid(markup, size) ? "UTF-8" : NULL, text);
    wf_text_free(&converted);
    return status;
}

/* ---- DOCX ---- */

/* A property such as <w:vanish/> is on unless its value says otherwise. */
static bool is_on(int count, const xmlChar **attributes) {
    for (int i = 0; i < count; i++, attributes += ATTRIBUTE_FIELDS) {
        const char *value = (const char *)attributes[3];
        size_t size = (size_t)(attributes[4] - attributes[3]);
        if (IS_NAMED(attributes[0], "val"))
            return !wf_data_name_is(value, size, "0") && !wf_data_name_is(value, size, "false") &&
                   !wf_data_name_is(value, size, "off");
    }
    return true;
}

/* Left out are a paragraph's properties, what tracked changes removed, the reading above a word,
 * and the copy of a drawing for older programs. */
static void start_word(void *user, const xmlChar *name, const xmlChar *prefix, const xmlChar *space,
                       int space_count, const xmlChar **spaces, int count, int defaulted,
                       const xmlChar **attributes) {
    (void)prefix, (void)space, (void)space_count, (void)spaces, (void)defaulted;
    page *self = user;
    if (!enter(self, IS_NAMED(name, "pPr", "rPrChange", "del", "moveFrom", "rt", "Fallback")))
        return;
    if (IS_NAMED(name, "r", "vanish"))
        self->run_is_hidden = IS_NAMED(name, "vanish") && is_on(count, attributes);
    else if (IS_NAMED(name, "p"))
        ask_for(self, PARAGRAPH);
    else if (IS_NAMED(name, "tbl", "tr", "tc"))
        mark_table(self, name, true);
    else if (self->run_is_hidden)
        return;
    else if (IS_NAMED(name, "t"))
        self->literal_at = self->depth;
    else if (IS_NAMED(name, "br", "cr"))
        break_line(self);
    else if (IS_NAMED(name, "tab", "ptab") && self->is_row_of_data) /* it would start a cell */
        ask_for(self, SPACE);
    else if (IS_NAMED(name, "tab", "ptab", "noBreakHyphen"))
        put(self, IS_NAMED(name, "noBreakHyphen") ? "-" : "\t", 1);
}

static void end_word(void *user, const xmlChar *name, const xmlChar *prefix, const xmlChar *space) {
    (void)prefix, (void)space;
    if (!leave(user))
        return;
    if (IS_NAMED(name, "p"))
        ask_for(user, PARAGRAPH);
    mark_table(user, name, false);
}

static void take_word(void *user, const xmlChar *characters, int size) {
    page *self = user;
    if (self->literal_at)
        put(self, (const char *)characters, (size_t)size);
}

/* The format forbids a DTD, and with none there are no entities to expand. */
static void refuse_dtd(void *user, const xmlChar *name, const xmlChar *public_id,
                       const xmlChar *system_id) {
    (void)name, (void)public_id, (void)system_id;
    stop(user, wf_fail(WEFT_ERROR_FORMAT, "is damaged: it has a DTD, which Word does not allow"));
}

enum {
    BODY,
    FOOTNOTES,
    ENDNOTES,
    PARTS
};

/* Word on the web numbers the body, as in document2.xml. */
static int part_named(const char *name) {
    static const char *const stems[PARTS] = {"word/document", "word/footnotes", "word/endnotes"};
    for (int part = 0; part < PARTS; part++) {
        size_t size = strlen(stems[part]);
        if (strncmp(name, stems[part], size) == 0 &&
            strcmp(name + size + strspn(name + size, "0123456789"), ".xml") == 0)
            return part;
    }
    return PARTS;
}

static weft_status unpack_parts(wf_unpacker *zip, wf_text parts[PARTS]) {
    size_t left = WF_MOST_MARKUP_BYTES;
    for (;;) {
        wf_member member;
        WF_TRY(wf_unpacker_next(zip, &member));
        if (!member.name)
            return WEFT_OK;
        int part = part_named(member.name);
        if (part == PARTS || parts[part].length > 0)
            continue;
        if (member.size > left)
            return fail_too_large();
        char block[BLOCK_BYTES];
        for (size_t size = sizeof block; size == sizeof block; left -= size) {
            WF_TRY(wf_unpacker_read(zip, block, sizeof block, &size));
            if (size > left)
                return fail_too_large();
            wf_text_append(&parts[part], block, size);
        }
        if (parts[part].failed)
            return wf_fail_memory();
    }
}

weft_status wf_docx_text(const weft_bytes *bytes, wf_text *text) {
    const xmlSAXHandler handlers = {.startElementNs = start_word,
                                    .endElementNs = end_word,
                                    .characters = take_word,
                                    .ignorableWhitespace = take_word,
                                    .cdataBlock = take_word,
                                    .internalSubset = refuse_dtd};
    wf_unpacker *zip;
    WF_TRY(wf_unpacker_open(WF_PACKING_ARCHIVE, bytes, &zip));
    wf_text parts[PARTS] = {0};
    weft_status status = unpack_parts(zip, parts);
    wf_unpacker_close(zip);
    if (status == WEFT_OK && parts[BODY].length == 0)
        status = wf_fail(WEFT_ERROR_FORMAT, "is not a Word document: it has no word/document.xml");
    for (int part = 0; part < PARTS; part++) {
        if (status == WEFT_OK && parts[part].length > 0)
            status = parse(handlers, parts[part].data, parts[part].length, NULL, text);
        wf_text_free(&parts[part]);
    }
    return status;
}

#include "io/data/kinds.h"

#include <string.h>

#include "base/utf8.h"
#include "io/data/encoding.h"
#include "io/data/reader.h"
#include "io/host/words.h"

#define MARK(bytes) bytes, sizeof(bytes) - 1
#define ZIP MARK("PK\x03\x04")
#define COMPRESSED_EXTENSIONS ".gz .zst .zstd .xz .bz2"
#define HTML_EXTENSIONS ".html .htm .xhtml"
#define OTHER_DOCUMENT "is a document of a kind that Weft does not read; save it as DOCX or PDF"

enum {
    FIRST_NAME_AT = 30, /* in a ZIP file */
    TAR_MARK_AT = 257
};

/* The first row that fits counts. One with no mark goes by the name alone, so that a damaged file
 * is refused as what it should be. */
static const struct signature {
    const char *mark;
    size_t size;
    wf_file_kind kind;
    const char *extensions; /* one of which it must have, or NULL */
    size_t offset;
    const char *objection;
} signatures[] = {
    {MARK("\x1f\x8b"), WF_FILE_GZIP},
    {MARK("\x28\xb5\x2f\xfd"), WF_FILE_COMPRESSED},
    {MARK("P*M\x18"), WF_FILE_COMPRESSED}, /* Zstandard's skippable frame, which pzstd writes */
    {MARK("\xfd"
          "7zXZ\0"),
     WF_FILE_COMPRESSED},
    {MARK("1AY&SY"), WF_FILE_COMPRESSED, .offset = 4},
    {ZIP, WF_FILE_DOCX, ".docx .docm .dotx"},
    {ZIP, WF_FILE_REFUSED, ".xlsx .xlsm .ods",
     .objection = "is a workbook; save its sheet as CSV UTF-8"},
    {ZIP, WF_FILE_REFUSED, ".pptx .odt .odp .epub .pages .key .numbers",
     .objection = OTHER_DOCUMENT},
    {ZIP, WF_FILE_REFUSED, ".jar .whl .apk .npz .pt .pth .bin .ckpt .keras",
     .objection = "is binary or not UTF-8 text"},
    {ZIP, WF_FILE_ARCHIVE, ".zip"},
    {MARK("[Content_Types].xml"), WF_FILE_DOCX, .offset = FIRST_NAME_AT},
    {MARK("_rels/.rels"), WF_FILE_DOCX, .offset = FIRST_NAME_AT},
    {ZIP, WF_FILE_ARCHIVE},
    {MARK("PK\x05\x06"), WF_FILE_REFUSED, .objection = "is empty"},
    {MARK("ustar\0"), WF_FILE_ARCHIVE, .offset = TAR_MARK_AT},
    {MARK("ustar  \0"), WF_FILE_ARCHIVE, .offset = TAR_MARK_AT},
    {MARK("\xd0\xcf\x11\xe0"), WF_FILE_REFUSED, ".docx .docm .xlsx",
     .objection = "is encrypted; save a copy with no password"},
    {MARK("\xd0\xcf\x11\xe0"), WF_FILE_REFUSED, ".db .msi .msg",
     .objection = "is binary or not UTF-8 text"},
    {MARK("\xd0\xcf\x11\xe0"), WF_FILE_REFUSED,
     .objection = "is in an old format of Office; save it as DOCX, or its sheet as CSV UTF-8"},
    {MARK("%PDF-"), WF_FILE_PDF},
    {MARK("PAR1\x15"), WF_FILE_PARQUET},
    {MARK("PARE"), WF_FILE_REFUSED, ".parquet", .objection = "is encrypted"},
    {MARK("\x89PNG"), WF_FILE_IMAGE},
    {MARK("\xff\xd8\xff"), WF_FILE_IMAGE},
    {MARK("WEBPVP8"), WF_FILE_IMAGE, .offset = 8},
    {MARK("II*\0"), WF_FILE_IMAGE, ".tif .tiff"},
    {MARK("MM\0*"), WF_FILE_IMAGE, ".tif .tiff"},
    {MARK("II+\0"), WF_FILE_IMAGE, ".tif .tiff"},
    {MARK("BM"), WF_FILE_IMAGE, ".bmp"},
    {MARK(""), WF_FILE_PDF, ".pdf"},
    {MARK(""), WF_FILE_DOCX, ".docx"},
    {MARK(""), WF_FILE_PARQUET, ".parquet"},
    {MARK(""), WF_FILE_REFUSED, ".rtf", .objection = OTHER_DOCUMENT},
    {MARK(""), WF_FILE_REFUSED, ".mht .mhtml",
     .objection = "is a web page packed with its images; save it as HTML or PDF"},
};

/* Where the last extension of a name's first `size` bytes starts; `size` if it has none. */
static size_t find_extension(const char *name, size_t size) {
    for (size_t at = size; at > 0 && name[at - 1] != '/'; at--)
        if (name[at - 1] == '.')
            return at - 1;
    return size;
}

/* `list` has spaces between its extensions. */
static bool ends_in(const char *name, size_t size, const char *list) {
    size_t at = find_extension(name, size);
    for (size_t length; at < size && *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (wf_data_names_match(name + at, size - at, list, length))
            return true;
    }
    return false;
}

/* What is in a.csv.gz goes by the name a.csv. */
static bool has_extension(const char *name, const char *list) {
    size_t size = name ? strlen(name) : 0;
    while (ends_in(name, size, COMPRESSED_EXTENSIONS))
        size = find_extension(name, size);
    return ends_in(name, size, list);
}

bool wf_has_data_extension(const char *name) {
    return ends_in(
        name, strlen(name),
        COMPRESSED_EXTENSIONS
        " " HTML_EXTENSIONS " .txt .text .md .csv .tsv .json .jsonl "
        ".ndjson .parquet .zip .tar .tgz .pdf .docx .png .jpg .jpeg .webp .tif .tiff .bmp");
}

static weft_data_format format_of(const char *name, const weft_corpus_options *options) {
    if (options->format != WEFT_DATA_BY_NAME)
        return options->format;
    if (has_extension(name, ".csv"))
        return WEFT_DATA_CSV;
    if (has_extension(name, ".tsv"))
        return WEFT_DATA_TSV;
    if (has_extension(name, ".json .jsonl .ndjson"))
        return WEFT_DATA_JSON;
    return !name || options->column || options->separator ? WEFT_DATA_BY_NAME : WEFT_DATA_TEXT;
}

/* A mark that could be part of a text counts only in a file that is binary. */
static const struct signature *find_signature(const char *name, const weft_bytes *start,
                                              bool is_binary, bool by_name) {
    for (const struct signature *row = signatures; row < signatures + WF_COUNT(signatures); row++)
        if (start->size >= row->offset + row->size && (row->size > 0 || by_name) &&
            memcmp((const char *)start->data + row->offset, row->mark, row->size) == 0 &&
            (row->offset == 0 || is_binary) &&
            (!row->extensions || has_extension(name, row->extensions)))
            return row;
    return NULL;
}

static bool starts_as_html(const weft_bytes *start) {
    const char *text = start->data;
    size_t at = wf_utf8_bom_size(text, start->size);
    while (at < start->size && wf_is_blank(text[at]))
        at++;
    for (const char *const *tag = WF_WORDS("<!doctype html", "<html"); *tag; tag++)
        if (start->size - at >= strlen(*tag) && wf_data_name_is(text + at, strlen(*tag), *tag))
            return true;
    return false;
}

static wf_file_identity refuse(const char *objection) {
    return (wf_file_identity){WF_FILE_REFUSED, .objection = objection};
}

wf_file_identity wf_file_identify(const char *name, const weft_bytes *start, bool named,
                                  const weft_corpus_options *options) {
    if (start->size == wf_utf8_bom_size(start->data, start->size))
        return refuse("is empty");
    const size_t sniffed = start->size < WF_SNIFFED_BYTES ? start->size : WF_SNIFFED_BYTES;
    const bool has_nul = memchr(start->data, '\0', sniffed) != NULL;
    const bool is_bzip2 =
        start->size > strlen("BZh") && memcmp(start->data, "BZh", strlen("BZh")) == 0;
    const bool by_name = options->format == WEFT_DATA_BY_NAME && !options->verbatim;
    const struct signature *found = find_signature(name, start, has_nul || is_bzip2, by_name);
    if (found && options->verbatim)
        return refuse("is not plain text");
    if (found && found->kind == WF_FILE_IMAGE && !options->ocr)
        return refuse("is an image, which is read only with --ocr");
    if (found)
        return (wf_file_identity){found->kind, .objection = found->objection};
    if (by_name && (name ? has_extension(name, HTML_EXTENSIONS) : starts_as_html(start)))
        return (wf_file_identity){WF_FILE_HTML};
    if (has_nul && !named) {
        const char *encoding = wf_encoding_of(start, options->encoding);
        if (!encoding || !wf_encoding_is_wide(encoding))
            return refuse("is binary or not UTF-8 text");
    }
    return (wf_file_identity){WF_FILE_PLAIN, format_of(name, options)};
}

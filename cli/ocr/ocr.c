#include <string.h>

#include "base/size.h"
#include "commands.h"
#include "inputs.h"
#include "job.h"

#define LEAST_THRESHOLD 0.001 /* to the library, zero means the default */

enum {
    LEAST_SIDE = 32,
    MOST_MIN_SIDE = 2048,
    MOST_MAX_SIDE = 8192,
    MOST_UNCLIP = 10,
    MOST_DPI = 2400
};

static const char *const formats[] = {"lines", "text", "json", "markdown", "hocr", "pdf"};

/* The one that a file's extension stands for, or else lines. */
static weft_document_format format_of(const char *path) {
    for (int format = WEFT_DOCUMENT_PDF; path && format > WEFT_DOCUMENT_LINES; format--)
        if (cli_has_extension(path, cli_ocr_extensions[format]))
            return (weft_document_format)format;
    return path && cli_has_extension(path, ".json") ? WEFT_DOCUMENT_JSON : WEFT_DOCUMENT_LINES;
}

/* Whether its name promises a format that is not written, so that no program would open it. */
static bool names_another_format(const char *path) {
    static const char *const others[] = {".doc",  ".docx", ".odt", ".rtf",  ".epub", ".xls",
                                         ".xlsx", ".csv",  ".htm", ".html", ".xml"};
    for (size_t i = 0; path && i < WF_COUNT(others); i++)
        if (cli_has_extension(path, others[i]))
            return true;
    return false;
}

static bool is_model_name(const char *name) {
    return strcmp(name, "tiny") == 0 || strcmp(name, "small") == 0 || strcmp(name, "medium") == 0;
}

static int run(const cli_command *command, int argc, char **argv) {
    cli_ocr_request job = {0};
    weft_ocr_load_options *models = &job.models;
    weft_ocr_read_options *options = &job.options.read;
    int64_t min_side = 0, max_side = 0, dpi = 0;
    int format = -1;
    bool json = false;
    double min_score = -1;
    const cli_flag flags[] = {
        {"format", "F", "lines, text, json, markdown, hocr or pdf (by --out's extension, or lines)",
         .choice = &format, .choices = formats, .most = WEFT_DOCUMENT_PDF},
        {"json", NULL, "the same as --format json: one object a page, with boxes", .on = &json},
        {"out", "PATH", "write to this file, or for each input into FOLDER/", 'o',
         .text = &job.out},
        {"pages", "LIST", "the pages to read, such as 1-3,7,10- (all)", .text = &job.options.pages},
        {"force", NULL, "recognise pages even where they have text of their own",
         .on = &job.options.force},
        {"dpi", "N", "the resolution of a PDF's pages (a scan's own, or 200)", .integer = &dpi,
         .least = 1, .most = MOST_DPI},
        {"draw", "OUT.png", "save each page with its boxes", .text = &job.drawing},
        {"overwrite", NULL, "replace the files of --out and --draw", .on = &job.overwrite},
        {"line", NULL, "read each image as one line, with no detection",
         .on = &options->single_line, .full_name = "single-line"},
        {"model", "NAME", "PP-OCRv6 tiny, small or medium (small)", .text = &models->model},
        {"det", "FILE", "the detector, an ONNX model", .text = &models->detector,
         .full_name = "detector"},
        {"rec", "FILE", "the recognizer", .text = &models->recognizer, .full_name = "recognizer"},
        {"cls", "FILE", "a classifier of upside-down lines", .text = &models->classifier,
         .full_name = "classifier"},
        {"dict", "FILE", "the recognizer's characters, as text or inference.yml",
         .text = &models->dictionary, .full_name = "dictionary"},
        {"no-retry", NULL, "do not try lines again, upside down or as the page runs",
         .on = &options->no_retry},
        {"min-score", "P", "drop lines that score less (0.5)", .number = &min_score, .most = 1},
        {"min-side", "N", "enlarge the short side to this for detection (736, or eightfold)",
         .integer = &min_side, .least = LEAST_SIDE, .most = MOST_MIN_SIDE},
        {"max-side", "N", "reduce a page's long side to this (2000, or as small print needs)",
         .integer = &max_side, .least = LEAST_SIDE, .most = MOST_MAX_SIDE},
        {"pixel-threshold", "P", "the probability above which a pixel is text (0.3)",
         .number = &options->pixel_threshold, .least = LEAST_THRESHOLD, .most = 1},
        {"box-threshold", "P", "the least mean probability in a box (0.5)",
         .number = &options->box_threshold, .least = LEAST_THRESHOLD, .most = 1},
        {"unclip", "RATIO", "how far boxes grow (1.6)", .number = &options->unclip,
         .least = LEAST_THRESHOLD, .most = MOST_UNCLIP},
        CLI_PRECISION_FLAG(&job.reader.compile.precision),
        CLI_ADAPTER_FLAGS(&job.adapter),
        {0}};
    int parsed = cli_parse(command, flags, argc, argv, &job.paths);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (job.paths.count == 0)
        return cli_wrong_call(command, "name a PDF, an image or a folder, or - for standard input");
    if (models->model && !is_model_name(models->model))
        return cli_wrong_call(command, "--model takes tiny, small or medium, not \"%s\"",
                              models->model);
    if (weft_document_check_options(&job.options) != WEFT_OK)
        return cli_wrong_call(command, "%s", weft_last_error());
    if (json && format >= 0 && format != WEFT_DOCUMENT_JSON)
        return cli_wrong_call(command, "--json and --format %s disagree", formats[format]);
    format = json ? WEFT_DOCUMENT_JSON : format;
    if (format < 0 && names_another_format(job.out))
        return cli_wrong_call(command,
                              "cannot write the format of %s; end the name in .txt, .md, .json, "
                              ".hocr or .pdf, or give --format",
                              job.out);
    job.format = format >= 0 ? (weft_document_format)format : format_of(job.out);
    if (job.format == WEFT_DOCUMENT_PDF && !job.out)
        return cli_wrong_call(command, "--format pdf needs --out FILE.pdf or --out FOLDER/");
    job.options.dpi = (int)dpi;
    options->min_side = (int)min_side;
    options->max_side = (int)max_side;
    if (min_score >= 0)
        options->min_score = min_score > 0 ? min_score : -1;
    return cli_ocr_run(&job);
}

const cli_command cli_ocr = {
    .name = "ocr",
    .operands = "FILE|FOLDER...",
    .summary = "Read the text in PDF files and images",
    .example = "weft ocr scan.pdf --out searchable.pdf",
    .run = run,
};

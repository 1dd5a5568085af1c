#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "base/utf8.h"
#include "commands.h"
#include "lm/adapter.h"
#include "output.h"
#include "progress.h"
#include "weft/io.h"

#define REPLACEMENT "\xef\xbf\xbd" /* U+FFFD */
#define LEAST_THRESHOLD 0.001      /* to the library, zero means the default */

enum {
    LEAST_SIDE = 32,
    MOST_MIN_SIDE = 2048,
    MOST_MAX_SIDE = 8192,
    MOST_UNCLIP = 10
};

typedef struct request {
    cli_adapter adapter;
    weft_ocr_load_options models;
    weft_ocr_options reader;
    weft_ocr_read_options options;
    cli_operands paths;
    const char *drawing;
    bool overwrite;
    bool json;

    weft_ocr *ocr;
    cli_progress download, progress;
    int pages_seen, pages_printed, failures;
    bool stopped; /* by a failure that is no image's fault */
} request;

/* One page of one file. */
typedef struct page {
    const char *path;
    int index, count;
    weft_pixels pixels;
    weft_ocr_result result;
} page;

static weft_status open_reader(request *job) {
    job->models.download = true;
    job->models.no_detector = job->options.single_line;
    job->models.on_download = cli_progress_download;
    job->models.user = &job->download;
    job->models.reader = &job->reader;
    WF_TRY(cli_adapter_open(&job->adapter));
    weft_status status = weft_ocr_load(job->adapter.device, &job->models, &job->ocr);
    cli_progress_clear(&job->download);
    if (status == WEFT_OK)
        cli_adapter_announce(&job->adapter);
    return status;
}

static void write_json_line(wf_text *text, const weft_ocr_line *line) {
    wf_text_printf(text, "{\"text\": ");
    wf_text_json_string(text, line->text, strlen(line->text));
    wf_text_printf(text, ", \"score\": %.4f, \"box\": [", line->score);
    for (size_t i = 0; i < WF_COUNT(line->box); i++)
        wf_text_printf(text, "%s[%d, %d]", i > 0 ? ", " : "", line->box[i].x, line->box[i].y);
    wf_text_printf(text, "], \"angle\": %d}", line->angle);
}

/* A path is any bytes, but JSON is UTF-8. */
static void write_json_path(wf_text *text, const char *path) {
    wf_text clean = {0};
    for (size_t left = strlen(path), size; left > 0; path += size, left -= size) {
        uint32_t character;
        size = wf_utf8_decode(path, left, &character);
        wf_text_append(&clean, size ? path : REPLACEMENT, size ? size : strlen(REPLACEMENT));
        size += size == 0;
    }
    wf_text_json_string(text, clean.data, clean.length);
    text->failed = text->failed || clean.failed;
    wf_text_free(&clean);
}

static void write_json(wf_text *text, const page *read) {
    wf_text_printf(text, "{\"image\": ");
    write_json_path(text, read->path);
    wf_text_printf(text, ", \"page\": %d, \"width\": %d, \"height\": %d, \"lines\": [",
                   read->index + 1, read->pixels.width, read->pixels.height);
    for (int i = 0; i < read->result.line_count; i++) {
        wf_text_printf(text, "%s", i > 0 ? ", " : "");
        write_json_line(text, &read->result.lines[i]);
    }
    wf_text_printf(text, "]}\n");
}

static bool has_several_pages(const request *job, const page *read) {
    return job->paths.count > 1 || read->count > 1;
}

static void write_plain(wf_text *text, const request *job, const page *read) {
    if (has_several_pages(job, read)) {
        wf_text_printf(text, "%s==> %s", job->pages_printed > 0 ? "\n" : "", read->path);
        if (read->count > 1)
            wf_text_printf(text, ", page %d", read->index + 1);
        wf_text_printf(text, " <==\n");
    }
    for (int i = 0; i < read->result.line_count; i++)
        wf_text_printf(text, "%s\n", read->result.lines[i].text);
}

static weft_status print_page(request *job, const page *read) {
    wf_text text = {0};
    if (job->json)
        write_json(&text, read);
    else
        write_plain(&text, job, read);
    cli_progress_clear(&job->progress);
    bool failed = text.failed;
    fputs(failed ? "" : wf_text_string(&text), stdout);
    job->stopped = fflush(stdout) != 0;
    job->pages_printed++;
    wf_text_free(&text);
    return failed ? wf_fail_memory() : WEFT_OK;
}

/* Of several pages, the second goes from OUT.png to OUT-2.png. */
static weft_status draw_page(const request *job, const page *read) {
    const char *suffix = strrchr(job->drawing, '.');
    if (!suffix || strchr(suffix, '/'))
        suffix = strchr(job->drawing, '\0');
    wf_text path = {0};
    wf_text_append(&path, job->drawing, (size_t)(suffix - job->drawing));
    if (has_several_pages(job, read))
        wf_text_printf(&path, "-%d", job->pages_seen);
    wf_text_printf(&path, "%s", suffix);
    weft_status status =
        path.failed ? wf_fail_memory() : cli_output_claim(path.data, job->overwrite);
    if (status == WEFT_OK)
        status = weft_ocr_draw(&read->pixels, &read->result, path.data);
    wf_text_free(&path);
    return status;
}

/* The models are loaded for the first good image, so a mistyped name downloads nothing. */
static weft_status read_page(request *job, weft_image_file *file, page *read) {
    WF_TRY(weft_image_file_read(file, read->index, &read->pixels));
    weft_status status = job->ocr ? WEFT_OK : open_reader(job);
    job->stopped = status != WEFT_OK;
    WF_TRY(status);
    status = weft_ocr_read(job->ocr, &read->pixels, &job->options, &read->result);
    job->stopped = status == WEFT_ERROR_DEVICE || status == WEFT_ERROR_DEVICE_LOST;
    if (status != WEFT_OK)
        return wf_fail(status, "%s: %s", read->path, weft_last_error());
    WF_TRY(print_page(job, read));
    return job->drawing ? draw_page(job, read) : WEFT_OK;
}

static void note(request *job, weft_status status) {
    if (status == WEFT_OK)
        return;
    cli_progress_clear(&job->progress);
    cli_finish(status);
    job->failures++;
}

static void read_file(request *job, const char *path) {
    weft_image_file *file;
    note(job, weft_image_file_open(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &file));
    page read = {path, .count = weft_image_file_pages(file)};
    job->pages_seen += read.count == 0;
    for (; read.index < read.count && !job->stopped; read.index++) {
        job->pages_seen++;
        note(job, read_page(job, file, &read));
    }
    weft_image_file_close(file);
}

static int read_files(request *job) {
    for (int i = 0; job->drawing && i < job->paths.count; i++)
        if (cli_input(job->paths.items[i]) != WEFT_OK)
            return cli_finish(WEFT_ERROR_MEMORY);
    job->progress = cli_progress_start("file", job->paths.count);
    for (int i = 0; i < job->paths.count && !job->stopped; i++) {
        if (job->ocr)
            cli_progress_show(&job->progress, i, "", false);
        read_file(job, job->paths.items[i]);
    }
    cli_progress_clear(&job->progress);
    weft_ocr_destroy(job->ocr);
    int status = cli_finish(cli_adapter_close(&job->adapter, WEFT_OK));
    return job->failures > 0 ? CLI_FAILURE : status;
}

static bool is_model_name(const char *name) {
    return strcmp(name, "tiny") == 0 || strcmp(name, "small") == 0 || strcmp(name, "medium") == 0;
}

static int run(const cli_command *command, int argc, char **argv) {
    request job = {0};
    weft_ocr_load_options *models = &job.models;
    weft_ocr_read_options *options = &job.options;
    int64_t min_side = 0, max_side = 0;
    double min_score = -1;
    const cli_flag flags[] = {
        {"json", NULL, "print one JSON object an image, with boxes and scores", .on = &job.json},
        {"draw", "OUT.png", "save the image with its boxes", .text = &job.drawing},
        {"overwrite", NULL, "replace that file", .on = &job.overwrite},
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
        {"no-retry", NULL, "do not try lines upside down that read badly",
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
        return cli_wrong_call(command, "name an image, or - for standard input");
    if (models->model && !is_model_name(models->model))
        return cli_wrong_call(command, "--model takes tiny, small or medium, not \"%s\"",
                              models->model);
    options->min_side = (int)min_side;
    options->max_side = (int)max_side;
    if (min_score >= 0)
        options->min_score = min_score > 0 ? min_score : -1;
    return read_files(&job);
}

const cli_command cli_ocr = {
    .name = "ocr",
    .operands = "IMAGE...",
    .summary = "Read the text in PNG, JPEG, WebP, TIFF and BMP images",
    .example = "weft ocr photo.jpg --draw boxes.png",
    .run = run,
};

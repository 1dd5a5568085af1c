#include "job.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/table.h"
#include "inputs.h"
#include "io/os/path.h"
#include "io/os/program.h"
#include "output.h"
#include "progress.h"

enum {
    DETAIL_SIZE = 40
};

const char *const cli_ocr_extensions[] = {".txt", ".txt", ".jsonl", ".md", ".hocr", ".pdf"};

typedef struct job {
    cli_ocr_request *request;
    cli_ocr_inputs inputs;
    weft_ocr *ocr;
    cli_progress download, progress;
    weft_document *document, *next; /* the file after it is opened early */
    int pages_seen, failures;
    bool stopped; /* by a failure that is no document's fault */

    /* The output that is being written, and the files that go into it. */
    weft_document_writer *writer;
    const char *replaced; /* its path, if a file is there already */
    int first, count;
    bool is_empty; /* it was given up, since nothing could be read */
} job;

static atomic_int stop_signal;

static void note_signal(int number) {
    stop_signal = number;
}

/* The failure unwinds the output, which removes its unfinished file. */
static weft_status check_signal(job *self) {
    self->stopped |= stop_signal != 0;
    return stop_signal ? wf_fail(WEFT_ERROR_IO, "interrupted") : WEFT_OK;
}

/* Ctrl-C also ends Poppler's programs, so what fails after it is not reported. */
static void note(job *self, weft_status status) {
    if (status == WEFT_OK || stop_signal)
        return;
    cli_progress_clear(&self->progress);
    cli_finish(status);
    self->failures++;
}

/* Adds to the message of a file or a page that cannot be read. */
static weft_status fail_kept(const char *path) {
    return wf_fail(WEFT_ERROR_EXISTS, "%s; %s is kept, as its replacement would lack pages",
                   weft_last_error(), path);
}

/* The rest go on after such a one, unless they would replace a file, which may have its text. */
static weft_status note_unread(job *self, weft_status status) {
    if (status != WEFT_OK && self->replaced)
        return fail_kept(self->replaced);
    note(self, status);
    return WEFT_OK;
}

static weft_status open_reader(job *self) {
    cli_ocr_request *request = self->request;
    request->models.download = true;
    request->models.no_detector = request->options.read.single_line;
    request->models.on_download = cli_progress_download;
    request->models.user = &self->download;
    request->models.reader = &request->reader;
    cli_progress_clear(&self->progress);
    WF_TRY(cli_adapter_open(&request->adapter));
    weft_status status = weft_ocr_load(request->adapter.device, &request->models, &self->ocr);
    cli_progress_clear(&self->download);
    if (status == WEFT_OK)
        cli_adapter_announce(&request->adapter);
    return status;
}

/* The models are loaded for the first page that needs them, so that a mistyped name or a PDF with
 * text of its own downloads nothing. */
static weft_status get_reader(void *user, weft_ocr **ocr) {
    job *self = user;
    const weft_status status = self->ocr ? WEFT_OK : open_reader(self);
    self->stopped = status != WEFT_OK;
    *ocr = self->ocr;
    return status;
}

/* ---- Pages ---- */

/* Of several pages, the second goes from OUT.png to OUT-2.png. */
static weft_status draw_page(const job *self, int index, const weft_page *page) {
    const char *drawing = self->request->drawing, *suffix = strrchr(wf_path_name(drawing), '.');
    if (!suffix)
        suffix = strchr(drawing, '\0');
    weft_pixels pixels;
    WF_TRY(weft_document_pixels(self->document, index, &pixels));
    wf_text path = {0};
    wf_text_append(&path, drawing, (size_t)(suffix - drawing));
    if (self->inputs.files.count > 1 || weft_document_pages(self->document) > 1)
        wf_text_printf(&path, "-%d", self->pages_seen);
    wf_text_printf(&path, "%s", suffix);
    weft_status status =
        path.failed ? wf_fail_memory() : cli_output_claim(path.data, self->request->overwrite);
    if (status == WEFT_OK)
        status = weft_ocr_draw(&pixels, &page->result, path.data);
    wf_text_free(&path);
    return status;
}

static weft_status write_page(job *self, weft_writer output, const weft_page *page) {
    const weft_document_writer_options options = {
        self->request->format, self->count > 1 || weft_document_pages(self->document) > 1};
    if (!self->writer)
        WF_TRY(weft_document_writer_create(output, &options, &self->writer));
    return weft_document_writer_add(self->writer, self->document, page);
}

static void show_progress(job *self, int file, int done) {
    const int files = self->inputs.files.count, pages = weft_document_pages(self->document);
    if (!self->progress.unit)
        self->progress = cli_progress_start(files > 1 ? "file" : "page", files > 1 ? files : pages);
    char detail[DETAIL_SIZE] = "";
    if (files > 1 && pages > 1)
        snprintf(detail, sizeof detail, "page %d/%d", done, pages);
    if (self->progress.total > 1 && (self->ocr || self->progress.terminal))
        cli_progress_show(&self->progress, files > 1 ? file + (done == pages) : done, detail,
                          false);
}

/* A page that cannot be read is reported here. This fails only if nothing more can be written. */
static weft_status read_page(job *self, int file, int index, weft_writer output) {
    weft_page page;
    self->pages_seen++;
    const weft_status status = weft_document_read(self->document, index, &page);
    WF_TRY(check_signal(self));
    self->stopped |= status == WEFT_ERROR_DEVICE || status == WEFT_ERROR_DEVICE_LOST;
    if (self->stopped)
        return status;
    if (status != WEFT_OK)
        return note_unread(self, status);
    if (page.warning || !self->request->out)
        cli_progress_clear(&self->progress);
    if (page.warning)
        fprintf(stderr, "Warning: %s, page %d, may be damaged (%s)\n",
                self->inputs.files.items[file].path, page.number, page.warning);
    WF_TRY(write_page(self, output, &page));
    if (self->request->drawing)
        note(self, draw_page(self, index, &page));
    return WEFT_OK;
}

/* ---- Files ---- */

/* A failure is left for its turn. */
static void open_next(job *self, int file) {
    const char *path = file < self->inputs.files.count ? self->inputs.files.items[file].path : "";
    if (self->ocr && strcmp(path, "-") != 0 && wf_path_describe(path).kind == WF_PATH_FILE &&
        weft_document_open(path, &self->request->options, &self->next) == WEFT_OK)
        weft_document_prefetch(self->next);
}

static const char *source_of(const job *self, int file) {
    const char *path = self->inputs.files.items[file].path;
    return strcmp(path, "-") == 0 ? "/dev/stdin" : path;
}

static weft_status read_file(job *self, int file, weft_writer output) {
    if (!self->document)
        WF_TRY(note_unread(self, weft_document_open(source_of(self, file), &self->request->options,
                                                    &self->document)));
    const int pages = weft_document_pages(self->document);
    self->pages_seen += pages == 0;
    for (int i = 0; i < pages; i++) {
        if (i + 1 == pages)
            open_next(self, file + 1);
        WF_TRY(read_page(self, file, i, output));
        show_progress(self, file, i + 1);
    }
    return WEFT_OK;
}

static void close_file(job *self) {
    weft_document_close(self->document);
    self->document = self->next;
    self->next = NULL;
}

static weft_status produce(weft_writer output, void *user) {
    job *self = user;
    weft_status status = WEFT_OK;
    for (int i = 0; i < self->count && status == WEFT_OK; i++) {
        if (i > 0)
            close_file(self);
        status = read_file(self, self->first + i, output);
        if (status == WEFT_OK)
            status = check_signal(self);
    }
    self->is_empty = status == WEFT_OK && !self->writer;
    if (status == WEFT_OK)
        status = self->writer ? weft_document_writer_finish(self->writer) : WEFT_ERROR_FORMAT;
    return status;
}

static weft_status print(const void *bytes, size_t size, void *user) {
    (void)user;
    if (fwrite(bytes, 1, size, stdout) == size && fflush(stdout) == 0)
        return WEFT_OK;
    const weft_status status = wf_fail_errno("write to", "standard output");
    clearerr(stdout);
    return status;
}

static const char *replaced_at(const job *self, const char *path) {
    const bool exists = path && wf_path_describe(path).kind == WF_PATH_FILE;
    return exists && self->request->overwrite ? path : NULL;
}

/* Reads some files into a new file, or with no path to standard output. */
static void write_output(job *self, const char *path, int first, int count) {
    self->first = first;
    self->count = count;
    self->is_empty = false;
    self->replaced = replaced_at(self, path);
    weft_status status = path ? cli_output_claim(path, self->request->overwrite) : WEFT_OK;
    if (status == WEFT_OK)
        status = path ? cli_output(path, produce, self) : produce((weft_writer){print}, self);
    note(self, self->is_empty ? WEFT_OK : status);
    self->stopped |= status == WEFT_ERROR_UNSUPPORTED; /* qpdf is missing */
    weft_document_writer_destroy(self->writer);
    self->writer = NULL;
    close_file(self);
}

/* ---- Outputs ---- */

static bool is_folder_name(const char *path) {
    return wf_path_is_folder(path) || *wf_path_name(path) == '\0';
}

/* scan.tif gives scan.tif.pdf, so that scan.png cannot take the same name. */
static weft_status name_outputs(job *self, wf_names *paths) {
    wf_arena *arena = &self->inputs.arena;
    const char *extension = cli_ocr_extensions[self->request->format];
    const cli_ocr_input *files = self->inputs.files.items;
    wf_table taken = {0};
    for (int i = 0; i < self->inputs.files.count; i++) {
        const char *path =
            wf_format(arena, "%s%s", wf_path_join(arena, self->request->out, files[i].name),
                      cli_has_extension(files[i].name, extension) ? "" : extension);
        const int other = wf_table_get(&taken, path, strlen(path));
        if (!WF_PUSH(arena, paths, path) || !wf_table_set(arena, &taken, path, strlen(path), i) ||
            arena->failed)
            return wf_fail_memory();
        if (other != WF_NOWHERE)
            return wf_fail(WEFT_ERROR_ARGUMENT, "both %s and %s would be written to %s",
                           files[other].path, files[i].path, path);
    }
    return WEFT_OK;
}

static weft_status write_each(job *self) {
    wf_names paths = {0};
    WF_TRY(name_outputs(self, &paths));
    for (int i = 0; i < paths.count && !self->stopped; i++) {
        WF_TRY(wf_folder_create(wf_path_folder(&self->inputs.arena, paths.items[i])));
        write_output(self, paths.items[i], i, 1);
    }
    return WEFT_OK;
}

static weft_status write_all(job *self) {
    const int count = self->inputs.files.count;
    for (int i = 0; self->request->format == WEFT_DOCUMENT_PDF && count > 1 && i < count; i++)
        if (cli_has_extension(self->inputs.files.items[i].path, ".pdf"))
            return wf_fail(WEFT_ERROR_ARGUMENT,
                           "a searchable PDF is made of one PDF, or of images; "
                           "give --out FOLDER/ to get one for each file");
    if (count > 0)
        write_output(self, self->request->out, 0, count);
    return WEFT_OK;
}

static weft_status run(job *self) {
    const cli_ocr_request *request = self->request;
    self->replaced = replaced_at(self, request->out);
    for (int i = 0; i < request->paths.count; i++)
        WF_TRY(note_unread(self, cli_ocr_add_input(&self->inputs, request->paths.items[i])));
    for (int i = 0; (request->drawing || request->out) && i < self->inputs.files.count; i++)
        WF_TRY(cli_input(source_of(self, i)));
    return request->out && is_folder_name(request->out) ? write_each(self) : write_all(self);
}

int cli_ocr_run(cli_ocr_request *request) {
    job self = {request, {.output = request->out}};
    request->options.get_reader = get_reader;
    request->options.user = &self;
    if (request->out)
        wf_catch_interrupts(note_signal, true);
    note(&self, run(&self));
    cli_progress_clear(&self.progress);
    weft_document_close(self.document);
    weft_ocr_destroy(self.ocr);
    wf_arena_free(&self.inputs.arena);
    const int status = cli_finish(cli_adapter_close(&request->adapter, WEFT_OK));
    if (stop_signal)
        return CLI_SIGNALLED + stop_signal;
    return self.failures > 0 ? CLI_FAILURE : status;
}

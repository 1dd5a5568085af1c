#include "io/pdf/objects.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/os/file.h"
#include "io/os/temporary.h"
#include "io/pdf/programs.h"

#define MOST_SECONDS 600.0
#define MOST_MEMORY (4096 * WF_MIB)
#define MOST_LISTED (512 * WF_MIB)
/* It has qpdf number the pages' objects as it did when it listed them. */
#define OPENING                                                                                    \
    "{\"qpdf\": [{\"jsonversion\": 2, \"pdfversion\": \"1.4\", \"calledgetallpages\": true}, {"

enum {
    KEY_SIZE = 48,
    DIGITS = 15, /* that keep a number as the original has it */
    BASE64_GROUPS = 16384
};

static weft_status run_qpdf(const char *const *arguments, weft_writer output,
                            uint64_t most_output) {
    const wf_process_limits most = {MOST_SECONDS, MOST_MEMORY, most_output};
    wf_process_end end;
    WF_TRY(wf_pdf_run(arguments, most, output, &end));
    if (end.exit_status == 0)
        return WEFT_OK;
    if (strstr(end.errors, "--help"))
        return wf_fail(WEFT_ERROR_UNSUPPORTED, "qpdf is too old; writing a PDF needs 11 or later");
    const char *complaint = wf_pdf_complaint(&end);
    return wf_fail(WEFT_ERROR_FORMAT, "qpdf ended with status %d: %s", end.exit_status,
                   complaint ? complaint : "it gave no reason");
}

static weft_status take_listing(wf_pdf_objects *objects, const wf_text *printed) {
    json_error_t error;
    json_t *all = json_loadb(wf_text_string(printed), printed->length, JSON_ALLOW_NUL, &error);
    if (!all)
        return wf_fail(WEFT_ERROR_FORMAT, "cannot read qpdf's list of objects: %s", error.text);
    const int failed = json_unpack(all, "{sOs[{si}O]}", "pages", &objects->pages, "qpdf",
                                   "maxobjectid", &objects->last_id, &objects->old);
    json_decref(all);
    return failed || objects->last_id > INT32_MAX / 2
               ? wf_fail(WEFT_ERROR_FORMAT, "cannot read qpdf's list of objects")
               : WEFT_OK;
}

static weft_status append(wf_pdf_objects *objects, const char *text) {
    return wf_journal_append(&objects->file, text, strlen(text));
}

weft_status wf_pdf_objects_start(wf_pdf_objects *objects, const char *original) {
    /* An empty one is listed too, which shows early whether qpdf is there. */
    const char *const arguments[] = {"qpdf",
                                     original ? original : "--empty",
                                     "--json=2",
                                     "--json-key=pages",
                                     "--json-key=qpdf",
                                     "--no-warn",
                                     "--warning-exit-0",
                                     NULL};
    wf_text printed = {0};
    weft_status status = run_qpdf(arguments, wf_text_writer(&printed), MOST_LISTED);
    if (status == WEFT_OK && original)
        status = take_listing(objects, &printed);
    wf_text_free(&printed);
    WF_TRY(status);
    WF_TRY(wf_temporary_folder(&objects->arena, &objects->folder));
    objects->original = original ? wf_format(&objects->arena, "%s", original) : NULL;
    const char *path = wf_path_join(&objects->arena, objects->folder, "objects.json");
    if (objects->arena.failed)
        return wf_fail_memory();
    WF_TRY(wf_journal_open(&objects->file, path));
    objects->path = path;
    WF_TRY(wf_path_resolve(&objects->arena, path, &objects->path));
    return append(objects, OPENING);
}

void wf_pdf_objects_free(wf_pdf_objects *objects) {
    wf_journal_close(&objects->file);
    if (objects->path)
        (void)wf_file_remove(objects->path);
    if (objects->folder)
        wf_folder_remove_if_empty(objects->folder);
    json_decref(objects->pages);
    json_decref(objects->old);
    wf_arena_free(&objects->arena);
}

const char *wf_pdf_reserve(wf_pdf_objects *objects) {
    return wf_format(&objects->arena, "%d 0 R", ++objects->last_id);
}

json_t *wf_pdf_resolve(const wf_pdf_objects *objects, json_t *value) {
    const char *text = json_string_value(value);
    if (!text || text[0] < '0' || text[0] > '9')
        return value;
    char key[KEY_SIZE];
    snprintf(key, sizeof key, "obj:%s", text);
    return json_object_get(json_object_get(objects->old, key), "value");
}

/* Writes the object's key, then `lead`, and then the value. */
static weft_status put_start(wf_pdf_objects *objects, const char *reference, const char *lead,
                             json_t *value) {
    char *dumped = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS));
    json_decref(value);
    wf_text text = {0};
    wf_text_printf(&text, "%s\n\"%s%s\": %s%s", objects->written++ > 0 ? "," : "",
                   strcmp(reference, "trailer") == 0 ? "" : "obj:", reference, lead,
                   dumped ? dumped : "");
    const weft_status status = !dumped || text.failed || objects->arena.failed
                                   ? wf_fail_memory()
                                   : append(objects, text.data);
    free(dumped);
    wf_text_free(&text);
    return status;
}

weft_status wf_pdf_put(wf_pdf_objects *objects, const char *reference, json_t *value) {
    WF_TRY(put_start(objects, reference, "{\"value\": ", value));
    return append(objects, "}");
}

weft_status wf_pdf_put_stream(wf_pdf_objects *objects, const char *reference, json_t *dictionary,
                              const void *bytes, size_t size) {
    WF_TRY(put_start(objects, reference, "{\"stream\": {\"dict\": ", dictionary));
    WF_TRY(append(objects, ", \"data\": \""));
    unsigned char encoded[4 * BASE64_GROUPS + 1];
    for (size_t done = 0, part; done < size; done += part) {
        part = (size_t)wf_min((int64_t)(size - done), 3 * (int64_t)BASE64_GROUPS);
        EVP_EncodeBlock(encoded, (const unsigned char *)bytes + done, (int)part);
        WF_TRY(append(objects, (const char *)encoded));
    }
    return append(objects, "\"}}");
}

weft_status wf_pdf_objects_write(wf_pdf_objects *objects, weft_writer output) {
    WF_TRY(append(objects, "}]}\n"));
    wf_journal_close(&objects->file);
    const char *update = wf_format(&objects->arena, "--update-from-json=%s", objects->path);
    if (objects->arena.failed)
        return wf_fail_memory();
    const char *const arguments[] = {"qpdf",
                                     objects->original ? objects->original : objects->path,
                                     objects->original ? update : "--json-input",
                                     "--decode-level=none",
                                     "--no-warn",
                                     "--warning-exit-0",
                                     "-",
                                     NULL};
    return run_qpdf(arguments, output, 0);
}

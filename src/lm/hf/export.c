/* The files of a folder for Transformers. Each starts as the origin's, or else as Weft would write
 * it, and only the members that have become wrong are changed. */
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "formats/json.h"
#include "formats/json_edit.h"
#include "lm/hf/origin.h"
#include "lm/model/lm.h"

#define WEIGHTS_FILE "model.safetensors"
#define TOKENIZER_FILE "tokenizer.json"

static const struct {
    const char *stored, *torch;
} dtypes[] = {[WEFT_LM_DTYPE_F32] = {"F32", "\"float32\""},
              [WEFT_LM_DTYPE_F16] = {"F16", "\"float16\""},
              [WEFT_LM_DTYPE_BF16] = {"BF16", "\"bfloat16\""}};

typedef struct export_job {
    weft_lm *lm;
    const weft_tokenizer *tokenizer;
    const weft_host *host;
    weft_lm_dtype dtype;
    wf_arena arena;
    wf_text text; /* of the file */
} export_job;

const char *weft_lm_export_file_name(int index) {
    static const char *const names[] = {WEIGHTS_FILE, WF_CONFIG_FILE, TOKENIZER_FILE};
    int count = WF_COUNT(names);
    if (index >= count)
        return weft_lm_origin_file_name(index - count);
    return index >= 0 ? names[index] : NULL;
}

static weft_status append(const void *bytes, size_t size, void *text) {
    wf_text_append(text, bytes, size);
    return WEFT_OK;
}

static weft_writer into_text(export_job *job) {
    return (weft_writer){append, &job->text};
}

/* Also shows that the text is an object, as an edit needs. */
static weft_status parse_text(export_job *job, const wf_json **root) {
    if (job->text.failed)
        return wf_fail_memory();
    return wf_json_parse(job->host, wf_text_string(&job->text), job->text.length, &job->arena,
                         root);
}

/* ---- What training has changed ---- */

static int32_t unless_known(const export_job *job, int32_t end) {
    return wf_lm_is_end(job->lm, end) ? WEFT_NO_TOKEN : end;
}

/* The token with which the model has learned to close a reply, if nothing stops at it yet. */
static int32_t new_reply_end(const export_job *job) {
    return job->lm->origin.learned_chats
               ? unless_known(job, weft_tokenizer_reply_end(job->tokenizer))
               : WEFT_NO_TOKEN;
}

/* NULL if the model knows of no conversations. */
static const char *chat_template(const export_job *job) {
    bool chats = job->lm->origin.learned_chats || weft_tokenizer_has_own_template(job->tokenizer);
    return chats ? weft_tokenizer_chat_template(job->tokenizer) : NULL;
}

/* Many programs stop at the tokenizer's end token alone. */
static void name_reply_end(export_job *job) {
    size_t size;
    const char *spelling = weft_tokenizer_spell(job->tokenizer, new_reply_end(job), &size);
    if (spelling)
        wf_json_set_string(&job->text, "eos_token", spelling, size);
}

/* ---- The files ---- */

static weft_status add_architectures(export_job *job) {
    wf_text own = {0};
    const wf_json *root = NULL;
    weft_status status = weft_lm_export_config(job->lm, (weft_writer){append, &own});
    if (status == WEFT_OK)
        status = own.failed ? wf_fail_memory()
                            : wf_json_parse(job->host, own.data, own.length, &job->arena, &root);
    wf_text_free(&own);
    const wf_json *classes = wf_json_member(root, "architectures");
    if (wf_json_is(classes, WEFT_JSON_ARRAY))
        wf_json_set_member(&job->text, "architectures",
                           wf_format(&job->arena, "[\"%s\"]", classes->items[0].string));
    return status;
}

static weft_status make_config(export_job *job) {
    if (job->text.length == 0)
        WF_TRY(weft_lm_export_config(job->lm, into_text(job)));
    const wf_json *root;
    weft_lm_config stated;
    WF_TRY(parse_text(job, &root));
    WF_TRY(weft_lm_import_config(job->host, job->text.data, job->text.length, &stated));
    if (job->lm->config.untied_head && !stated.untied_head)
        wf_json_set_member(&job->text, "tie_word_embeddings", "false");
    if (!wf_json_is(wf_json_member(root, "architectures"), WEFT_JSON_ARRAY))
        WF_TRY(add_architectures(job));
    if (new_reply_end(job) != WEFT_NO_TOKEN)
        wf_json_set_member(&job->text, "eos_token_id",
                           wf_format(&job->arena, "%" PRId32, new_reply_end(job)));
    const char *dtype = dtypes[job->dtype].torch;
    bool has_older_key = wf_json_member(root, "torch_dtype") != NULL;
    if (dtype && has_older_key)
        wf_json_set_member(&job->text, "torch_dtype", dtype);
    if (dtype && (!has_older_key || wf_json_member(root, "dtype")))
        wf_json_set_member(&job->text, "dtype", dtype);
    return WEFT_OK;
}

static weft_status make_generation_config(export_job *job) {
    int32_t reply_end = new_reply_end(job);
    int32_t text_end = unless_known(job, wf_origin_text_end(&job->lm->origin, job->tokenizer));
    if (reply_end == WEFT_NO_TOKEN && text_end == WEFT_NO_TOKEN)
        return WEFT_OK;
    if (job->text.length == 0)
        wf_text_printf(&job->text, "{\n}\n");
    int count;
    const int32_t *known = wf_lm_end_tokens(job->lm, &count);
    wf_text list = {0};
    if (reply_end != WEFT_NO_TOKEN)
        wf_text_printf(&list, ", %" PRId32, reply_end);
    for (int i = 0; i < count; i++)
        wf_text_printf(&list, ", %" PRId32, known[i]);
    if (text_end != WEFT_NO_TOKEN && text_end != reply_end)
        wf_text_printf(&list, ", %" PRId32, text_end);
    job->text.failed |= list.failed;
    if (!list.failed)
        wf_json_set_member(&job->text, "eos_token_id",
                           wf_format(&job->arena, "[%s]", list.data + strlen(", ")));
    wf_text_free(&list);
    return WEFT_OK;
}

/* The template stays in the file that the origin has it in. A list of named ones is left alone. */
static weft_status make_tokenizer_config(export_job *job) {
    const char *source = chat_template(job);
    bool has_own_file = wf_origin_find(&job->lm->origin, WF_TEMPLATE_FILE) != NULL;
    if (job->text.length == 0)
        WF_TRY(weft_tokenizer_write_config(job->tokenizer, false, into_text(job)));
    const wf_json *root;
    WF_TRY(parse_text(job, &root));
    const wf_json *stated = wf_json_member(root, "chat_template");
    if (source && !has_own_file && !wf_json_is(stated, WEFT_JSON_ARRAY) &&
        !wf_json_equals(stated, source))
        wf_json_set_string(&job->text, "chat_template", source, strlen(source));
    name_reply_end(job);
    return WEFT_OK;
}

static weft_status make_special_tokens(export_job *job) {
    if (job->text.length == 0)
        return WEFT_OK;
    WF_TRY(parse_text(job, &(const wf_json *){NULL}));
    name_reply_end(job);
    return WEFT_OK;
}

static weft_status make_template(export_job *job) {
    const char *source = chat_template(job);
    if (job->text.length > 0 && source) {
        job->text.length = 0;
        wf_text_append(&job->text, source, strlen(source));
    }
    return WEFT_OK;
}

static weft_status make_file(export_job *job, const char *name) {
    static const struct {
        const char *name;
        weft_status (*make)(export_job *job);
    } makers[] = {{WF_CONFIG_FILE, make_config},
                  {WF_GENERATION_FILE, make_generation_config},
                  {WF_TOKENIZER_CONFIG_FILE, make_tokenizer_config},
                  {WF_SPECIAL_TOKENS_FILE, make_special_tokens},
                  {WF_TEMPLATE_FILE, make_template}};
    const wf_origin_file *kept = wf_origin_find(&job->lm->origin, name);
    if (kept)
        wf_text_append(&job->text, kept->data, kept->size);
    for (size_t i = 0; i < WF_COUNT(makers) && !job->text.failed; i++)
        if (strcmp(name, makers[i].name) == 0)
            WF_TRY(makers[i].make(job));
    return job->arena.failed || job->text.failed ? wf_fail_memory() : WEFT_OK;
}

weft_status weft_lm_export_file(weft_lm *lm, const weft_tokenizer *tokenizer, const weft_host *host,
                                const char *name, const weft_lm_export_options *options,
                                weft_writer writer) {
    WF_REQUIRE(lm);
    WF_REQUIRE(tokenizer);
    WF_REQUIRE(name);
    WF_REQUIRE(writer.write);
    WF_TRY(weft_tokenizer_check_chats(tokenizer));
    export_job job = {lm, tokenizer, host, options ? options->dtype : WEFT_LM_DTYPE_ORIGIN};
    if ((unsigned)job.dtype >= WF_COUNT(dtypes))
        return wf_fail(WEFT_ERROR_ARGUMENT, "dtype is not a weft_lm_dtype");
    if (strcmp(name, WEIGHTS_FILE) == 0)
        return wf_export_weights(lm, dtypes[job.dtype].stored, options && options->merge, writer);
    if (strcmp(name, TOKENIZER_FILE) == 0)
        return weft_tokenizer_write(tokenizer, writer);
    weft_status status = make_file(&job, name);
    if (status == WEFT_OK && job.text.length > 0)
        status = writer.write(job.text.data, job.text.length, writer.user);
    wf_text_free(&job.text);
    wf_arena_free(&job.arena);
    return status;
}

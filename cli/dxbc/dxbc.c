#include "dxbc/dxbc.h"

#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "commands.h"
#include "output.h"

enum {
    MOST_SAMPLES = 32
};

typedef struct request {
    const char *out, *overrides, *pairs;
    bool reflect, disassemble, pair, overwrite;
    weft_dxbc_options options;
    cli_operands files;
} request;

static weft_status deliver(const request *r, const char *text) {
    if (!r->out || strcmp(r->out, "-") == 0) {
        fputs(text, stdout);
        return WEFT_OK;
    }
    /* A build's rule runs again as it is, like a compiler's. */
    WF_TRY(cli_output_claim(r->out, r->overwrite || dxbc_is_result(r->out)));
    return cli_output_text(r->out, text);
}

static weft_status run_one(const request *r) {
    dxbc_job job = {r->files.items[0], r->pair ? r->files.items[1] : NULL};
    weft_dxbc *shader = NULL;
    char *listing = NULL;
    weft_status status = r->disassemble ? dxbc_disassemble(job.path, &listing)
                                        : dxbc_translate(&job, &r->options, &shader);
    if (status != WEFT_OK)
        return r->pair || status == WEFT_ERROR_IO ? status : wf_blame_file(job.path, status);
    if (listing)
        status = deliver(r, listing);
    else
        status = deliver(r, r->reflect ? weft_dxbc_json(shader) : weft_dxbc_wgsl(shader));
    weft_dxbc_destroy(shader);
    weft_dxbc_free_listing(listing);
    return status;
}

static bool is_batch(const request *r) {
    return r->pairs || (!r->pair && (r->files.count > 1 || wf_path_is_folder(r->files.items[0])));
}

/* Batches of other shaders, or of listings, may share the folder of results. */
static weft_status identify(wf_arena *arena, const request *r, uint64_t *identity) {
    *identity = r->disassemble;
    for (int i = r->pairs ? -1 : 0; i < r->files.count; i++) {
        const char *path = i < 0 ? r->pairs : r->files.items[i];
        if (wf_path_describe(path).kind == WF_PATH_FILE || wf_path_is_folder(path))
            WF_TRY(wf_path_resolve(arena, path, &path));
        *identity = wf_hash(*identity, path, strlen(path) + 1);
    }
    return WEFT_OK;
}

static int run_request(wf_arena *arena, request *r) {
    weft_status status =
        r->overrides ? dxbc_read_overrides(arena, r->overrides, &r->options) : WEFT_OK;
    if (status == WEFT_OK && !is_batch(r))
        return cli_finish(run_one(r));
    dxbc_jobs jobs = {0};
    if (status == WEFT_OK)
        status = dxbc_find_jobs(arena, r->files.items, r->files.count, &jobs);
    if (status == WEFT_OK && r->pairs)
        status = dxbc_read_pairs(arena, r->pairs, &jobs);
    if (status == WEFT_OK)
        status = identify(arena, r, &jobs.identity);
    if (status != WEFT_OK)
        return cli_finish(status);
    return dxbc_run_batch(arena, &jobs, r->disassemble ? NULL : &r->options, r->out);
}

static int check_request(const cli_command *command, const request *r) {
    if (r->files.count == 0 && !r->pairs)
        return cli_wrong_call(command, "name a shader or a folder");
    if (r->pair && (r->files.count != 2 || r->pairs))
        return cli_wrong_call(command, "--pair takes two files: a vertex, then a pixel shader");
    if (r->disassemble && (r->reflect || r->pair || r->pairs))
        return cli_wrong_call(command, "--disassemble does not go with --reflect or with pairs");
    if (is_batch(r) && !r->out && (r->reflect || r->disassemble))
        return cli_wrong_call(command, "the results for several shaders need a folder: add -o");
    return CLI_GO_ON;
}

static int run(const cli_command *command, int argc, char **argv) {
    request r = {0};
    int64_t samples = 0;
    const cli_flag flags[] = {
        {"out", "PATH", "write to this file; for several shaders, to this folder", 'o',
         .text = &r.out},
        {"overwrite", NULL, "replace that file even if it is no .wgsl, .json or .asm",
         .on = &r.overwrite},
        {"reflect", NULL, "give the reflection as JSON, not the WGSL", .on = &r.reflect},
        {"disassemble", NULL, "give a listing in fxc's notation", .on = &r.disassemble},
        {"pair", NULL, "link the two files as a vertex and a pixel shader", .on = &r.pair},
        {"pairs", "FILE", "link each pair that this file lists", .text = &r.pairs},
        {"overrides", "FILE", "read groups, bindings and formats from this file",
         .text = &r.overrides},
        {"shared-registers", NULL, "a register is one resource in both stages",
         .on = &r.options.shared_registers},
        {"zero-bases", NULL, "every draw starts at vertex and instance 0, so ids need no buffer",
         .on = &r.options.zero_bases},
        {"draw-offsets", NULL, "subtract a draw's bases from its ids (the default)",
         .on = &r.options.draw_offsets},
        {"extensions", NULL, "allow clip distances and the primitive id",
         .on = &r.options.extensions},
        {"dual-source", NULL, "targets 0 and 1 are the sources of one blend",
         .on = &r.options.dual_source},
        {"assume-no-nan", NULL, "use WGSL's own min, max and saturate",
         .on = &r.options.assume_no_nan},
        {"sample-count", "N", "the render target's samples, for shaders that ask (1)",
         .integer = &samples, .least = 1, .most = MOST_SAMPLES},
        {0}};
    int status = cli_parse(command, flags, argc, argv, &r.files);
    if (status == CLI_GO_ON)
        status = check_request(command, &r);
    if (status != CLI_GO_ON)
        return status;
    r.options.sample_count = (uint32_t)samples;
    wf_arena arena = {0};
    status = run_request(&arena, &r);
    wf_arena_free(&arena);
    return status;
}

const cli_command cli_dxbc = {
    .name = "dxbc",
    .operands = "FILE|FOLDER...",
    .summary = "Translate Direct3D shader bytecode to WGSL",
    .example = "weft dxbc lighting.cso -o lighting.wgsl",
    .run = run,
};

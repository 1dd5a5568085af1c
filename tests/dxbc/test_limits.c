/* Each limit of docs/limits.md: a shader at it is translated, and one past it is refused. All of it
 * runs under a cap on memory, and CTest gives it a time limit. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <stdlib.h>
#include <sys/resource.h>

#include "support.h"

#define COMPUTE "cs_5_0\ndcl_temps 2\ndcl_thread_group 1, 1, 1\n"
#define RANGED "cs_5_1\ndcl_temps 2\ndcl_thread_group 1, 1, 1\n"
#define WITH_MEMBER COMPUTE ".bind B b0\n.member m 0 4 float 1 1 0\n"

enum {
    MEMORY_CAP = 256 * 1024 * 1024,
    RANGE = 128,
    WORD = 4
};

static void expect_bytes(const wf_text *bytes, weft_status expected, const char *message) {
    weft_dxbc *shader;
    weft_status status = weft_dxbc_translate(bytes->data, bytes->length, NULL, &shader);
    weft_dxbc_destroy(shader);
    if (status != expected)
        fail_msg("the status is %d, not %d, for \"%s\": %s", status, expected, message,
                 status ? weft_last_error() : "");
    if (status != WEFT_OK)
        assert_contains(weft_last_error(), message);
}

/* Frees the source. */
static void expect_source(wf_text *source, weft_status expected, const char *message) {
    wf_text bytes = assemble(source->data);
    wf_text_free(source);
    expect_bytes(&bytes, expected, message);
    wf_text_free(&bytes);
}

/* Appends copies of `lines`, with the copy's number in place of each #. */
static void repeat(wf_text *source, const char *lines, int count) {
    for (int i = 0; i < count; i++) {
        for (const char *letter = lines; *letter; letter++) {
            if (*letter == '#')
                wf_text_printf(source, "%d", i);
            else
                wf_text_append(source, letter, 1);
        }
    }
}

static void counts_have_limits(void **state) {
    (void)state;
    static const struct {
        const char *start, *repeated, *closing, *end;
        int most;
        const char *message;
    } limits[] = {
        {COMPUTE, "nop\n", "", "", 131072 - 2, "more than 131072 instructions"},
        {COMPUTE, "if_z r0.x\n", "endif\n", "", 59, "nested deeper than WGSL allows"},
        {COMPUTE "ret\n", "if_z r0.x\n", "endif\n", "", 64, "nested more than 64 deep"},
        {COMPUTE "switch r0.x\n", "case l(#)\nbreak\n", "", "endswitch\n", 1022, "1022 cases"},
        {COMPUTE "ret\n", "label l#\nret\n", "", "", 1024, "more than 1024 subroutines"},
        {"ps_5_0\ndcl_output o0.x\ndcl_temps 1\n", "retc_z r0.x\n", "", "ret\n", 1024 - 1,
         "more than 1024 returns"},
        {COMPUTE, "dcl_indexableTemp x#[1], 4\n", "", "", 256, "256 indexable temporaries"},
        {COMPUTE, "dcl_resource_raw t#\n", "", "", 512, "more than 512 resources"},
    };
    for (size_t i = 0; i < WF_COUNT(limits); i++) {
        for (int past = 0; past < 2; past++) {
            wf_text source = {0};
            repeat(&source, limits[i].start, 1);
            repeat(&source, limits[i].repeated, limits[i].most + past);
            repeat(&source, limits[i].closing, limits[i].most + past);
            repeat(&source, limits[i].end, 1);
            expect_source(&source, past ? WEFT_ERROR_LIMIT : WEFT_OK, limits[i].message);
        }
    }
}

/* These are Direct3D's own, so a shader past one is malformed. */
static void sizes_have_limits(void **state) {
    (void)state;
    static const struct {
        const char *start, *end;
        int most, step;
        const char *message;
    } limits[] = {
        {COMPUTE "dcl_temps ", "\n", 4096, 1, "more than 4096 temporaries"},
        {COMPUTE "dcl_indexableTemp x0[", "], 4\n", 4096, 1, "an array of an impossible size"},
        {COMPUTE "dcl_constantbuffer cb0[", "], immediateIndexed\n", 4096, 1, "4096 rows"},
        {COMPUTE "dcl_uav_structured u0, ", "\n", 2048, 4, "from 4 to 2048"},
        {COMPUTE "dcl_tgsm_raw g0, ", "\n", 32768, 4, "from 4 to 32768"},
        {"cs_5_0\ndcl_thread_group ", ", 1, 1\n", 1024, 1, "1 to 1024 threads"},
    };
    for (size_t i = 0; i < WF_COUNT(limits); i++) {
        for (int past = 0; past < 2; past++) {
            wf_text source = {0};
            wf_text_printf(&source, "%s%d%s", limits[i].start,
                           limits[i].most + past * limits[i].step, limits[i].end);
            expect_source(&source, past ? WEFT_ERROR_FORMAT : WEFT_OK, limits[i].message);
        }
    }
}

/* The chain counts whole, also where the main program has called its last link before. */
static void calls_nest_32_deep(void **state) {
    (void)state;
    const int most = 32;
    for (int past = 0; past < 2; past++) {
        for (int last_first = 0; last_first < 2; last_first++) {
            wf_text source = {0};
            repeat(&source, COMPUTE, 1);
            for (int label = most + past - 1; last_first && label > 0; label--)
                wf_text_printf(&source, "call l%d\n", label);
            repeat(&source, "call l#\nret\nlabel l#\n", most + past);
            expect_source(&source, past ? WEFT_ERROR_FORMAT : WEFT_OK, "nest more than 32 deep");
        }
    }
}

/* A shader that samples from a choice of textures and samplers, again and again. */
static void expect_choice(int textures, int samplers, int times, weft_status expected,
                          const char *message) {
    wf_text source = {0};
    wf_text_printf(&source,
                   RANGED "dcl_resource_texture2d (float,float,float,float) T0[0:%d], space=0\n"
                          "dcl_sampler S0[0:%d], mode_default, space=0\n",
                   textures - 1, samplers - 1);
    repeat(&source, "sample_l r0.xy, r0.xyxx, T0[r0.x + 0].xyxx, S0[r0.y + 0], l(0)\n", times);
    repeat(&source, "retc_z r0.x\n", 1);
    expect_source(&source, expected, message);
}

static void ranges_have_limits(void **state) {
    (void)state;
    expect_choice(RANGE, 2, 1, WEFT_OK, "a choice among 256");
    expect_choice(RANGE, 3, 1, WEFT_ERROR_LIMIT, "a choice among more than 256");
    expect_choice(RANGE + 1, 1, 1, WEFT_ERROR_LIMIT, "a range of more than 128 registers");
}

static void bindings_have_a_limit(void **state) {
    (void)state;
    enum {
        SPACES = 4,
        OF_EACH = 125
    };
    for (int past = 0; past < 2; past++) {
        wf_text source = {0};
        repeat(&source, RANGED, 1);
        for (int i = 0; i < SPACES; i++)
            wf_text_printf(&source,
                           "dcl_resource_raw T%d[0:%d], space=%d\n"
                           "dcl_constantbuffer CB%d[0:%d][1], immediateIndexed, space=%d\n",
                           i, OF_EACH - 1 + (i == 0 && past), i, i, OF_EACH - 1, i);
        repeat(&source, "ld_raw r0.x, CB#[r0.x + 0][0].x, T#[r0.x + 0].x\n", SPACES);
        expect_source(&source, past ? WEFT_ERROR_LIMIT : WEFT_OK, "more than 1000 bindings");
    }
}

/* Each instruction becomes 256 cases, so a file of 100 KiB is enough. */
static void the_text_has_a_limit(void **state) {
    (void)state;
    const int instructions = 2000;
    expect_choice(RANGE, 2, instructions, WEFT_ERROR_LIMIT, "more than 33554432 bytes of WGSL");
}

/* Every lane of every register lives through every block. */
static void live_lanes_have_a_limit(void **state) {
    (void)state;
    const int registers = 4096;
    const int blocks = 4100;
    wf_text source = {0};
    repeat(&source, COMPUTE "dcl_temps 4096\n", 1);
    repeat(&source, "retc_z r0.x\n", blocks);
    repeat(&source, "mov r#.xyzw, r#.yzwx\n", registers);
    expect_source(&source, WEFT_ERROR_LIMIT, "add up to more than 67108864");
}

static void a_file_has_a_limit(void **state) {
    (void)state;
    wf_text shader = assemble(COMPUTE);
    wf_text padded = {calloc(WEFT_DXBC_MAX_SIZE + 1, 1), WEFT_DXBC_MAX_SIZE};
    assert_non_null(padded.data);
    memcpy(padded.data, shader.data, shader.length);
    expect_bytes(&padded, WEFT_OK, "the largest file");
    padded.length++;
    expect_bytes(&padded, WEFT_ERROR_LIMIT, "a file of more than 16777216 bytes");
    free(padded.data);
    wf_text_free(&shader);
}

static void a_name_has_a_limit(void **state) {
    (void)state;
    const int most = 1023;
    for (int past = 0; past < 2; past++) {
        wf_text source = {0};
        repeat(&source, COMPUTE ".bind ", 1);
        repeat(&source, "n", most + past);
        repeat(&source, " b0\n", 1);
        expect_source(&source, past ? WEFT_ERROR_FORMAT : WEFT_OK, "within 1023 bytes");
    }
}

/* The words of a chunk, after its tag and size. */
static uint32_t *chunk_of(const wf_text *bytes, const char *tag) {
    uint32_t *header = memmem(bytes->data, bytes->length, tag, strlen(tag));
    assert_non_null(header);
    return header + 2;
}

static void expect_patched(const wf_text *bytes, uint32_t *word, uint32_t value,
                           weft_status expected, const char *message) {
    uint32_t old = *word;
    *word = value;
    expect_bytes(bytes, expected, message);
    *word = old;
}

/* Counts that the file does not back with data, and a type that holds itself. */
static void definitions_have_limits(void **state) {
    (void)state;
    /* clang-format off */
    enum { BUFFERS = 1, BINDING_COUNT = 2, VARIABLE_COUNT = 1, VARIABLES = 2, VARIABLE_TYPE = 4,
           TYPE_COUNTS = 2, TYPE_MEMBERS = 3, CLASS_STRUCT = 5, ONE_MEMBER = 1 << 16 };
    /* clang-format on */
    wf_text bytes = assemble(WITH_MEMBER);
    uint32_t *chunk = chunk_of(&bytes, "RDEF");
    uint32_t *buffer = chunk + chunk[BUFFERS] / WORD;
    uint32_t *variable = chunk + buffer[VARIABLES] / WORD;
    uint32_t *type = chunk + variable[VARIABLE_TYPE] / WORD;
    expect_bytes(&bytes, WEFT_OK, "one member");
    expect_patched(&bytes, chunk_of(&bytes, "ISGN"), 513, WEFT_ERROR_FORMAT, "of 513 elements");
    expect_patched(&bytes, &chunk[BINDING_COUNT], 1025, WEFT_ERROR_LIMIT, "1024 resource def");
    expect_patched(&bytes, &buffer[VARIABLE_COUNT], 32769, WEFT_ERROR_LIMIT, "32768 constant-");
    expect_patched(&bytes, &buffer[VARIABLE_COUNT], UINT32_MAX, WEFT_ERROR_LIMIT, "32768 const");
    /* A member's record has its type second, so one can start just before the variable's type. */
    type[TYPE_COUNTS] = ONE_MEMBER;
    type[TYPE_MEMBERS] = buffer[VARIABLES] + (VARIABLE_TYPE - 1) * WORD;
    expect_patched(&bytes, type, CLASS_STRUCT, WEFT_ERROR_LIMIT, "nested more than 16 deep");
    wf_text_free(&bytes);
}

int main(void) {
#ifdef SANITIZED
    print_message("memory has no cap: the sanitizer reserves terabytes\n");
#else
    if (setrlimit(RLIMIT_DATA, &(struct rlimit){MEMORY_CAP, MEMORY_CAP}) != 0)
        return 1;
#endif
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_have_limits),      cmocka_unit_test(sizes_have_limits),
        cmocka_unit_test(calls_nest_32_deep),      cmocka_unit_test(ranges_have_limits),
        cmocka_unit_test(bindings_have_a_limit),   cmocka_unit_test(the_text_has_a_limit),
        cmocka_unit_test(live_lanes_have_a_limit), cmocka_unit_test(a_file_has_a_limit),
        cmocka_unit_test(definitions_have_limits), cmocka_unit_test(a_name_has_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Seeded random programs, with nested control flow, subroutines, arrays, swizzles and values of
 * every type, against a plain interpreter. WEFT_DXBC_SEEDS runs more of them. */
#include <stdlib.h>

#include "base/random.h"
#include "dxbc/program.h"
#include "reference.h"
#include "support.h"

enum {
    SEEDS = 36,
    THREADS = 16,
    VALUES = 4, /* the registers that instructions work on; the loops' counters follow */
    MOST_DEPTH = 4,
    SUBROUTINES = 2,
    REGISTERS = VALUES + 1 + MOST_DEPTH * (SUBROUTINES + 1),
    ARRAY_LENGTH = 4,
    STATEMENTS = 28 /* of the main program, about */
};

/* Writing programs */

typedef struct generator {
    wf_random random;
    wf_text text;
    int function, subroutines; /* function 0 is the main program */
    int budget;
} generator;

typedef struct context {
    int depth;
    bool in_loop, in_switch;
} context;

static unsigned below(generator *g, size_t bound) {
    return (unsigned)wf_random_below(&g->random, bound);
}

static char any_lane(generator *g) {
    return "xyzw"[below(g, 4)];
}

static void write_register(generator *g, bool may_be_array) {
    if (may_be_array && below(g, 12) == 0)
        wf_text_printf(&g->text, " x0[r%d.x + %u].", VALUES, below(g, 3));
    else
        wf_text_printf(&g->text, " r%u.", below(g, VALUES));
}

static void write_source(generator *g) {
    static const int constants[] = {0, 0, -1, 1, 2, 5, 0x3f800000, INT32_MIN};
    if (below(g, 5) == 0) {
        wf_text_printf(&g->text, " l(");
        for (int lane = 0; lane < LANE_COUNT; lane++)
            wf_text_printf(&g->text, "%d,", constants[below(g, WF_COUNT(constants))]);
        wf_text_printf(&g->text, "),");
        return;
    }
    write_register(g, true);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        wf_text_printf(&g->text, "%c", any_lane(g));
    wf_text_printf(&g->text, ",");
}

/* All give exact results, whatever bits they meet. */
static void write_arithmetic(generator *g) {
    static const wf_dx_opcode opcodes[] = {OP_MOV,  OP_MOV,  OP_MOV,  OP_MOVC, OP_SWAPC, OP_IADD,
                                           OP_IADD, OP_IMAD, OP_IMUL, OP_UDIV, OP_UADDC, OP_AND,
                                           OP_AND,  OP_OR,   OP_XOR,  OP_NOT,  OP_ULT,   OP_IGE,
                                           OP_INE,  OP_ISHR, OP_IMAX, OP_UTOF, OP_FTOI};
    const wf_dx_opcode_info *info = &wf_dx_opcodes[opcodes[below(g, WF_COUNT(opcodes))]];
    bool has_two_results = info->operands[1] <= 'Z';
    unsigned first = below(g, VALUES);
    wf_text_printf(&g->text, "%s", info->name);
    for (const char *role = info->operands; *role; role++) {
        if (*role > 'Z') {
            write_source(g);
            continue;
        }
        if (has_two_results)
            wf_text_printf(&g->text, " r%u.", first++ % VALUES);
        else
            write_register(g, true);
        unsigned mask = 1 + below(g, ALL_LANES);
        FOR_EACH_LANE (lane, mask)
            wf_text_printf(&g->text, "%c", "xyzw"[lane]);
        wf_text_printf(&g->text, ",");
    }
    wf_text_printf(&g->text, "\n");
}

/* r4.x also serves as the index into x0. */
static void write_conditional(generator *g, const char *name, const char *after) {
    unsigned source = below(g, VALUES);
    char lane = any_lane(g);
    wf_text_printf(&g->text, "ubfe r%d.x, l(1), l(%u), r%u.%c\n", VALUES, below(g, 3), source,
                   lane);
    bool tests_bit = below(g, 4) > 0;
    wf_text_printf(&g->text, "%s_%s r%u.%c%s\n", name, below(g, 2) ? "z" : "nz",
                   tests_bit ? VALUES : source, tests_bit ? 'x' : lane, after);
}

static void write_block(generator *g, context c);

static void write_loop(generator *g, context c) {
    int counter = VALUES + 1 + g->function * MOST_DEPTH + c.depth;
    wf_text_printf(&g->text, "mov r%d.x, l(%u)\nloop\nbreakc_z r%d.x\niadd r%d.x, r%d.x, l(-1)\n",
                   counter, 1 + below(g, 3), counter, counter, counter);
    write_block(g, (context){c.depth + 1, true});
    wf_text_printf(&g->text, "endloop\n");
}

static void write_switch(generator *g, context c) {
    wf_text_printf(&g->text, "and r%d.y, r%u.x, l(3)\nswitch r%d.y\n", VALUES, below(g, VALUES),
                   VALUES);
    unsigned first = below(g, 5);
    bool may_fall = below(g, 2);
    for (unsigned i = 0, count = below(g, 5); i < count; i++) {
        unsigned value = (first + i) % 5;
        wf_text_printf(&g->text, value == 4 ? "default\n" : "case l(%u)\n", value);
        if (below(g, 4) == 0)
            continue;
        write_block(g, (context){c.depth + 1, c.in_loop, true});
        if (!may_fall || below(g, 2))
            wf_text_printf(&g->text, "break\n");
    }
    wf_text_printf(&g->text, "endswitch\n");
}

static void write_stores(generator *g) {
    for (int i = 0; i < VALUES; i++)
        if (g->function > 0 || below(g, 4) > 0)
            wf_text_printf(&g->text, "store_structured u0.xyzw, vThreadID.x, l(%d), r%d.xyzw\n",
                           ROW_SIZE * i, i);
}

static void write_jump(generator *g, context c, bool is_conditional) {
    const char *name = "ret";
    if ((c.in_loop || c.in_switch) && below(g, 4) > 0)
        name = c.in_loop && below(g, 2) ? "continue" : "break";
    else if (g->function == 0)
        write_stores(g);
    if (!is_conditional)
        wf_text_printf(&g->text, "%s\n", name);
    else
        write_conditional(g, name[0] == 'r' ? "retc" : name[0] == 'b' ? "breakc" : "continuec", "");
}

static void write_call(generator *g) {
    bool is_last = g->function + 1 == SUBROUTINES || below(g, 2);
    if (below(g, 2))
        write_conditional(g, "callc", is_last ? ", l2" : ", l1");
    else
        wf_text_printf(&g->text, "call l%d\n", is_last ? 2 : 1);
}

static void write_statement(generator *g, context c) {
    unsigned choice = below(g, 16);
    bool may_nest = c.depth < MOST_DEPTH;
    if (may_nest && choice < 3) {
        write_conditional(g, "if", "");
        for (unsigned branch = 0, count = 1 + below(g, 2); branch < count; branch++) {
            write_block(g, (context){c.depth + 1, c.in_loop, c.in_switch});
            wf_text_printf(&g->text, branch + 1 < count ? "else\n" : "endif\n");
        }
    } else if (may_nest && choice < 5) {
        write_loop(g, c);
    } else if (may_nest && choice < 7) {
        write_switch(g, c);
    } else if (choice == 7 && c.depth > 0) {
        write_jump(g, c, true);
    } else if (choice == 8 && g->function < g->subroutines) {
        write_call(g);
    } else {
        write_arithmetic(g);
    }
}

static void write_block(generator *g, context c) {
    for (unsigned count = 1 + below(g, 4); count > 0 && g->budget > 0; count--) {
        g->budget--;
        write_statement(g, c);
    }
    if (c.depth > 0 && below(g, 6) == 0)
        write_jump(g, c, false);
}

static wf_text generate(uint64_t seed) {
    generator g = {wf_random_stream(seed, 0), .subroutines = seed % 3 == 0 ? SUBROUTINES : 0};
    wf_text_printf(&g.text,
                   "cs_5_0\ndcl_uav_structured u0, %d\ndcl_input vThreadID.x\ndcl_temps %d\n"
                   "dcl_indexableTemp x0[%d], 4\ndcl_thread_group %d, 1, 1\n",
                   VALUES * ROW_SIZE, REGISTERS, ARRAY_LENGTH, THREADS);
    for (int i = 0; i < VALUES; i++)
        wf_text_printf(&g.text, "ld_structured r%d.xyzw, vThreadID.x, l(%d), u0.xyzw\n", i,
                       ROW_SIZE * i);
    for (g.budget = STATEMENTS; g.budget > 0;)
        write_block(&g, (context){0});
    write_stores(&g);
    for (g.function = 1; g.function <= g.subroutines; g.function++) {
        wf_text_printf(&g.text, "ret\nlabel l%d\n", g.function);
        g.budget = STATEMENTS / 4;
        write_block(&g, (context){0});
    }
    wf_text_printf(&g.text, "ret\n");
    return g.text;
}

/* Interpreting them. Registers start as zeros, as the translation's variables do. */

typedef struct machine {
    const wf_dx_instruction *code;
    uint32_t registers[REGISTERS][LANE_COUNT], array[ARRAY_LENGTH][LANE_COUNT];
    uint32_t *memory; /* this thread's element */
} machine;

static uint32_t *place_of(machine *m, const wf_dx_operand *operand) {
    if (operand->file == REG_TEMP)
        return m->registers[operand->index[0].offset];
    return m->array[m->registers[VALUES][0] + operand->index[1].offset];
}

static uint32_t value_of(machine *m, const wf_dx_operand *operand, int lane) {
    return (operand->file == REG_IMMEDIATE ? operand->immediate
                                           : place_of(m, operand))[operand->swizzle[lane]];
}

static void calculate(machine *m, const wf_dx_instruction *instruction) {
    const wf_dx_operand *operands = instruction->operands;
    int result_count = wf_dx_is_result(&operands[1]) ? 2 : 1;
    uint32_t sources[LANE_COUNT][4] = {0};
    for (int lane = 0; lane < LANE_COUNT; lane++)
        for (int i = result_count; i < instruction->operand_count; i++)
            sources[lane][i - result_count] = value_of(m, &operands[i], lane);
    for (int k = 0; k < result_count; k++)
        FOR_EACH_LANE (lane, operands[k].mask)
            place_of(m, &operands[k])[lane] = reference(instruction->opcode, k, sources[lane]);
}

static int nesting_change(wf_dx_opcode op) {
    return (op == OP_IF || op == OP_LOOP || op == OP_SWITCH) -
           (op == OP_ENDIF || op == OP_ENDLOOP || op == OP_ENDSWITCH);
}

/* The nearest `one` or `other` in a direction that is not inside a construct that it passes. */
static int seek(const machine *m, int at, int direction, wf_dx_opcode one, wf_dx_opcode other) {
    for (int depth = 0;;) {
        at += direction;
        wf_dx_opcode op = m->code[at].opcode;
        if (depth == 0 && (op == one || op == other))
            return at;
        depth = (int)wf_max(0, depth + direction * nesting_change(op));
    }
}

static int find_case(machine *m, int start) {
    uint32_t value = value_of(m, m->code[start].operands, 0);
    for (int at = start; m->code[at = seek(m, at, 1, OP_CASE, OP_ENDSWITCH)].opcode == OP_CASE;)
        if (m->code[at].operands[0].immediate[0] == value)
            return at;
    return seek(m, start, 1, OP_DEFAULT, OP_ENDSWITCH);
}

static int find_label(const machine *m, uint32_t label) {
    int at = 0;
    while (m->code[at].opcode != OP_LABEL || m->code[at].operands[0].index[0].offset != label)
        at++;
    return at;
}

static void interpret(machine *m, int at) {
    for (;; at++) {
        const wf_dx_instruction *now = &m->code[at];
        const wf_dx_operand *operands = now->operands;
        wf_dx_opcode op = now->opcode;
        if (wf_dx_opcodes[op].operands[0] == 'c' &&
            (value_of(m, operands, 0) != 0) != ((now->token & TOKEN_NONZERO) != 0))
            at = op == OP_IF ? seek(m, at, 1, OP_ELSE, OP_ENDIF) : at;
        else if (op == OP_ELSE)
            at = seek(m, at, 1, OP_ENDIF, OP_ENDIF);
        else if (op == OP_BREAK || op == OP_BREAKC)
            at = seek(m, at, 1, OP_ENDLOOP, OP_ENDSWITCH);
        else if (op == OP_CONTINUE || op == OP_CONTINUEC || op == OP_ENDLOOP)
            at = seek(m, at, -1, OP_LOOP, OP_LOOP);
        else if (op == OP_SWITCH)
            at = find_case(m, at);
        else if (op == OP_CALL || op == OP_CALLC)
            interpret(m, find_label(m, operands[op == OP_CALLC].index[0].offset));
        else if (op == OP_RET || op == OP_RETC)
            return;
        else if (op == OP_LD_STRUCTURED)
            memcpy(place_of(m, operands), m->memory + operands[2].immediate[0] / WORD_SIZE,
                   ROW_SIZE);
        else if (op == OP_STORE_STRUCTURED)
            memcpy(m->memory + operands[2].immediate[0] / WORD_SIZE, place_of(m, &operands[3]),
                   ROW_SIZE);
        else if (wf_dx_kind_of(now) == KIND_LANES)
            calculate(m, now);
    }
}

static void check_seed(uint64_t seed) {
    uint32_t actual[THREADS][VALUES * LANE_COUNT];
    uint32_t expected[THREADS][VALUES * LANE_COUNT];
    wf_random random = wf_random_stream(seed, 1);
    wf_text source = generate(seed);
    wf_text bytes = assemble(source.data);
    wf_arena arena = {0};
    wf_dx_program program = {0};
    assert_int_equal(wf_dx_read_file(&arena, bytes.data, bytes.length, &program), WEFT_OK);
    for (int thread = 0; thread < THREADS; thread++) {
        for (int i = 0; i < VALUES * LANE_COUNT; i++)
            actual[thread][i] = expected[thread][i] =
                (uint32_t)(wf_random_next(&random) >> wf_random_below(&random, 64));
        interpret(&(machine){program.instructions.items, .memory = expected[thread]}, 0);
    }
    run_compute(source.data, &DATA(actual));
    if (memcmp(actual, expected, sizeof actual) != 0)
        fail_msg("seed %d gives other results than the interpreter:\n%s", (int)seed, source.data);
    wf_arena_free(&arena);
    wf_text_free(&bytes);
    wf_text_free(&source);
}

static void random_programs(void **state) {
    (void)state;
    const char *asked = getenv("WEFT_DXBC_SEEDS");
    uint64_t count = asked ? strtoull(asked, NULL, 10) : SEEDS;
    for (uint64_t seed = 0; seed < count; seed++)
        check_seed(seed);
}

/* Both compilers limit nesting, and count it in their own ways. */
static void the_deepest_nesting_compiles(void **state) {
    (void)state;
    static const struct {
        const char *opening, *closing;
    } nests[] = {{"if_nz r0.x\n", "endif\n"},
                 {"loop\n", "break\nendloop\n"},
                 {"switch r0.x\ncase l(1)\n", "break\nendswitch\n"},
                 {"switch r0.x\ncase l(1)\niadd r0.y, r0.y, l(0)\ncase l(2)\n", "endswitch\n"}};
    for (size_t i = 0; i < WF_COUNT(nests); i++) {
        wf_text deepest = {0};
        for (int depth = 1;; depth++) {
            wf_text text = {0};
            wf_text_printf(
                &text,
                "cs_5_0\ndcl_uav_raw u0\ndcl_temps 1\ndcl_thread_group 1, 1, 1\nld_raw r0.xy, l(0), u0.xyxx\n");
            for (int level = 0; level < depth; level++)
                wf_text_printf(&text, "%s", nests[i].opening);
            wf_text_printf(&text, "retc_z r0.y\nstore_raw u0.x, l(4), l(7)\n");
            for (int level = 0; level < depth; level++)
                wf_text_printf(&text, "%s", nests[i].closing);
            weft_dxbc *shader;
            bool fits = try_translate(text.data, NULL, &shader) == WEFT_OK;
            weft_dxbc_destroy(shader);
            wf_text_free(fits ? &deepest : &text);
            if (!fits)
                break;
            deepest = text;
        }
        assert_contains(weft_last_error(), "past a limit: control flow nested");
        uint32_t words[2] = {1, 1};
        run_compute(deepest.data, &DATA(words));
        assert_int_equal(words[1], 7);
        wf_text_free(&deepest);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs),
        cmocka_unit_test(the_deepest_nesting_compiles),
    };
    return cmocka_run_group_tests(tests, open_gpu, close_gpu);
}

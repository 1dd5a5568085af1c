/* What the compiler refuses, and what it says of the modules that it makes. No device is needed. */
#include <spirv/unified1/spirv.h>
#include <string.h>

#include "base/size.h"
#include "kernels.h"
#include "support/support.h"
#include "validate.h"

#define MAIN "@compute @workgroup_size(1) fn main() "
#define BUFFER "@group(0) @binding(0) var<storage, read_write> "
#define MATRICES                                                                                   \
    "enable f16, chromium_experimental_subgroup_matrix;"                                           \
    "alias L = subgroup_matrix_left<f16, 8, 16>; alias R = subgroup_matrix_right<f16, 4, 8>;"      \
    "alias S = subgroup_matrix_result<f32, 4, 16>; var<workgroup> w: array<f32, 64>;\n"

static const wf_wgsl_options everything = {"main", ALL_FEATURES};
static wf_arena arena;

typedef struct refusal {
    const char *source, *message;
} refusal;

static weft_status compile(const char *source, wf_wgsl_options options, wf_spirv *module) {
    WF_TRY(wf_wgsl_compile(source, &options, &arena, module));
    return validate_spirv(module);
}

static wf_spirv compiled(const char *source, wf_wgsl_options options) {
    wf_spirv module;
    assert_ok(compile(source, options, &module));
    return module;
}

static void expect_refusals(const refusal *cases, size_t count, uint32_t features,
                            weft_status status) {
    wf_spirv module;
    for (size_t i = 0; i < count; i++)
        check_failure(compile(cases[i].source, (wf_wgsl_options){"main", features}, &module),
                      status, cases[i].message, cases[i].source);
}

static void invalid_syntax_is_named_with_its_place(void **state) {
    (void)state;
    static const refusal cases[] = {
        {"", "1:1: there is no @compute entry point named main"},
        {"\n\n  const a = 1 $ 2;", "3:15: unexpected character \"$\""},
        {"\r\n\r\nconst größe = #;", "3:15: unexpected character \"#\""},
        {"const a = \xff;", "1:11: unexpected byte 0xff"},
        {"\n/* /* */", "2:1: this comment has no end"},
        {"const a = 017;", "1:11: 017 is not a number"},
        {"const a = 1.5u;", "1.5u is not a number"},
        {"const a = 0x;", "0x is not a number"},
        {"const a = 9223372036854775808;", "9223372036854775808 is too large"},
        {"const a = 1e999;", "1e999 is too large"},
        {"const a = 1\nconst b = 2;", "2:1: expected \";\", but found \"const\""},
        {"fn f() {", "1:9: expected \"}\", but the source ends"},
        {"let a = 1;", "expected a declaration, but found \"let\""},
        {"fn f() { let loop = 1; }", "expected a name, but found \"loop\""},
        {"fn f() { 1 + 2; }", "expected a statement"},
        {"const a = 1; enable f16;", "expected a declaration, but found \"enable\""},
        {"diagnostic(loud, a);", "loud is not a diagnostic's severity"},
        {"@group(0) const a = 1;", "1:2: @group is not an attribute that can be here"},
    };
    expect_refusals(cases, WF_COUNT(cases), ALL_FEATURES, WEFT_ERROR_SHADER);
}

static void invalid_declarations_are_named(void **state) {
    (void)state;
    static const refusal cases[] = {
        {"const a = 1;\nfn a() {}", "2:4: a is declared twice"},
        {"const a = b; const b = a;", "a is defined by itself"},
        {"struct S { next: S }", "S is defined by itself"},
        {"fn f() { g(); }\nfn g() { f(); }" MAIN "{}", "2:10: f calls itself"},
        {"const_assert 1 > 2;", "this const_assert is false"},
        {"var<private> a = 1; const b = a;", "a is a variable, which a constant expression cannot"},
        {"fn f() -> i32 { return 1; } const a = f();",
         "f cannot be called in a constant expression"},
        {"var a: i32;", "a needs an address space"},
        {"var<storage> a: i32;", "a needs a @group and a @binding"},
        {"var<workgroup> a = 1;", "a workgroup variable cannot have an initializer"},
        {"var<workgroup> a: array<f32>;", "workgroup memory cannot hold array<f32>"},
        {BUFFER "a: vec2<bool>;", "storage memory cannot hold vec2<bool>"},
        {BUFFER "a: i32;" BUFFER "b: i32;" MAIN "{ a = b; }",
         "two buffers are at @group(0) @binding(0)"},
        {"alias A = array<f32, 0>;", "an array's length must be from 1"},
        {"alias A = vec3<vec2f>;", "a vector's component must be"},
        {"alias A = vec3h;", "f16 needs \"enable f16;\""},
        {"struct S { a: array<f32>, b: f32 }", "must be the last member"},
        {"struct S { @align(12) a: f32 }", "@align must be a power of two"},
        {"struct S { @size(8) a: vec3f }", "@size must be from 12"},
        {"@compute fn main() {}", "main needs a @workgroup_size"},
        {"@compute @workgroup_size(1) fn main(a: u32) {}", "a needs a @builtin"},
        {"@compute @workgroup_size(1) fn main(@builtin(workgroup_id) a: u32) {}",
         "@builtin(workgroup_id) must be vec3<u32>"},
        {"fn unused() {\nlet a: u32 = 1.5; }" MAIN "{}",
         "2:14: expected u32, but found abstract-float"},
    };
    expect_refusals(cases, WF_COUNT(cases), ALL_FEATURES, WEFT_ERROR_SHADER);
}

static void invalid_expressions_are_named(void **state) {
    (void)state;
    static const refusal cases[] = {
        {MAIN "{\n_ = oops; }", "2:5: oops is not declared"},
        {MAIN "{\n_ = 1u + 1i; }", "2:8: the operator + does not take u32 and i32"},
        {MAIN "{ _ = vec2f() < 1; }", "the operator < does not take vec2<f32> and abstract-int"},
        {MAIN "{ _ = mat2x3f() * vec3f(); }", "* does not take mat2x3<f32> and vec3<f32>"},
        {MAIN "{ _ = -1u; }", "the operator - does not take u32"},
        {MAIN "{ _ = u32(-1); }", "-1 does not fit in u32"},
        {MAIN "{ let a = 1 << 31; }", "2147483648 does not fit in i32"},
        {MAIN "{ _ = 0x7fffffffffffffff + 1; }", "an overflow in a constant expression"},
        {MAIN "{ _ = 1e30f * 1e30f; }", "a number too large for f32"},
        {MAIN "{ _ = sqrt(-1); }", "an infinity or a NaN"},
        {MAIN "{ var a = 1; _ = a / 0; }", "a division by a constant zero"},
        {MAIN "{ var a = 1; _ = a << 32; }", "a constant shift must be of fewer than 32 bits"},
        {MAIN "{ _ = vec2f().z; }", "vec2<f32> has no member z"},
        {MAIN "{ _ = vec4f().xg; }", "vec4<f32> has no member xg"},
        {MAIN "{ _ = array(1, 2)[2]; }", "the index 2 is outside"},
        {MAIN "{ _ = vec2f()[1.0]; }", "an index must be an integer"},
        {MAIN "{ _ = vec3f(1, 2); }", "vec3<f32> cannot be made from these 2 arguments"},
        {MAIN "{ _ = vec2f(1i, 2); }", "expected f32, but found i32"},
        {MAIN "{ _ = f32; }", "expected a value, but found the type f32"},
        {MAIN "{ _ = min(1u, 2i); }", "min does not take (u32, i32)"},
        {MAIN "{ _ = sin(1, 2); }", "sin takes 1 arguments, not 2"},
        {MAIN "{ _ = sin(1lf); }", "sin does not take (f64)"},
        {MAIN "{ _ = bitcast<vec2f>(1u); }", "bitcast cannot make vec2<f32> from u32"},
        {MAIN "{ _ = workgroupBarrier(); }", "this function gives no value"},
        {MAIN "{ var a = vec2f(); _ = &a.x; }", "a component of vec2<f32> has no address"},
        {BUFFER "a: atomic<u32>;" MAIN "{ _ = a; }", "atomic<u32> cannot be read as a value"},
        {"fn f(a: u32) {}" MAIN "{ f(1f); }", "expected u32, but found f32"},
        {MAIN "{ main(); }", "main is an entry point, which cannot be called"},
    };
    expect_refusals(cases, WF_COUNT(cases), ALL_FEATURES, WEFT_ERROR_SHADER);
}

static void invalid_statements_are_named(void **state) {
    (void)state;
    static const refusal cases[] = {
        {MAIN "{ let a = 1;\na = 2; }",
         "2:3: only a variable, or one part of it, can be assigned to"},
        {MAIN "{ var a = vec2f(); a.xy = a; }", "only a variable, or one part of it"},
        {"@group(0) @binding(0) var<storage> a: i32;" MAIN "{ a = 1; }", "not read_write"},
        {MAIN "{ var a = 1.; a++; }", "++ takes an integer, not f32"},
        {MAIN "{ let a = 1; var a = 2; }", "a is declared twice"},
        {MAIN "{ let a = 1; const b = a; }", "the value of b is not a constant expression"},
        {MAIN "{ if 1 {} }", "expected bool, but found abstract-int"},
        {MAIN "{ break; }", "break is not allowed here"},
        {MAIN "{ loop { continuing { continue; } } }", "continue is not allowed here"},
        {MAIN "{ loop { continuing { return; } } }", "return is not allowed in a continuing block"},
        {MAIN "{ loop { continuing { loop {} } } }", "must have an end"},
        {MAIN "{ loop { break if true; } }", "break if must end a continuing block"},
        {MAIN "{ loop { if true { continue; } let a = true; continuing { break if a; } } }",
         "a continue skips the declaration of a"},
        {MAIN "{ for (;; a++) { var a = 1; } }", "a is not declared"},
        {MAIN "{ switch 1 { case 1 {} } }", "a switch needs a default"},
        {MAIN "{ switch 1 { case 1, 1, default {} } }", "a switch has this case twice"},
        {MAIN "{ return 1; }", "this function returns no value"},
        {"fn f() -> i32 { if true { return 1; } }" MAIN "{}",
         "f can end without returning a value"},
        {MAIN "{ discard; }", "discard is only for fragment shaders"},
        {MAIN "{ @unroll for (;;) {} }", "needs \"enable weft_loop_hints;\""},
    };
    expect_refusals(cases, WF_COUNT(cases), ALL_FEATURES, WEFT_ERROR_SHADER);
}

static void misused_cooperative_matrices_are_named(void **state) {
    (void)state;
    static const refusal cases[] = {
        {"alias A = subgroup_matrix_left<f32, 8, 8>;", "needs \"enable chromium_experimental"},
        {MATRICES MAIN "{ _ = subgroupMatrixMultiplyAccumulate(L(), L(), S()); }",
         "subgroupMatrixMultiplyAccumulate does not take (subgroup_matrix_left<f16, 8, 16>, "},
        {MATRICES MAIN "{ _ = subgroupMatrixLoad<L, read>(&w, 0, 8); }", "row_major or col_major"},
        {MATRICES MAIN "{ _ = S()[0]; }", "needs \"enable weft_matrix_elements;\""},
        {MATRICES MAIN "{ _ = S() + S(); }", "needs \"enable weft_matrix_elements;\""},
        {MATRICES MAIN "{ _ = subgroupMatrixRowMax<S>(S()); }",
         "needs \"enable weft_matrix_math;\""},
        {MATRICES MAIN "{ _ = L(S()); }", "cannot be made from"},
        {MATRICES "var<workgroup> a: S;", "workgroup memory cannot hold"},
        {"enable weft_bf16;" MAIN "{ var a: bf16; }", "function memory cannot hold bf16"},
    };
    expect_refusals(cases, WF_COUNT(cases), ALL_FEATURES, WEFT_ERROR_SHADER);
    compiled(MATRICES MAIN "{ _ = subgroupMatrixMultiplyAccumulate(L(), R(), S()); }", everything);
}

static void what_the_compiler_or_the_device_lacks_is_unsupported(void **state) {
    (void)state;
    static const refusal cases[] = {
        {"@group(0) @binding(0)\nvar a: texture_storage_2d<r32float, write>;",
         "2:8: texture_storage_2d is not"},
        {"@group(0) @binding(0) var a: sampler;", "sampler is not supported"},
        {MAIN "{ textureBarrier(); }", "textureBarrier is not supported"},
        {"@fragment fn paint() {}", "@fragment is not supported"},
        {"enable clip_distances;", "1:8: the extension clip_distances is not supported"},
        {"requires texel_buffers;", "the language feature texel_buffers is not supported"},
        {"var<push_constant> a: u32;", "the address space push_constant is not supported"},
        {"alias A = u64;", "u64 is not supported"},
        {"alias A = atomic<f32>;", "atomic<f32> is not supported"},
        {"override a: u32;" MAIN "{ _ = a; }", "the override a needs a default"},
        {"const a = pack2x16float(vec2f());", "not supported in a constant expression"},
        {MAIN "{ const a = pack2x16float(vec2f()); }", "not supported in a constant expression"},
        {"enable f16;", "the device lacks the extension f16"},
        {"enable weft_bf16;", "the device lacks the extension weft_bf16"},
        {MAIN "{\nvar a: f64; }", "2:8: the device lacks f64"},
        {MAIN "{ _ = subgroupAdd(1); }", "the device lacks subgroups"},
    };
    expect_refusals(cases, WF_COUNT(cases), 0, WEFT_ERROR_UNSUPPORTED);
}

/* A source of a head, `count` times `open`, a middle, `count` times `close`, and a tail. `open` may
 * print its number, and the next, with %d. */
typedef struct pattern {
    const char *head, *open, *middle, *close, *tail;
} pattern;

static weft_status compile_pattern(const pattern *self, int count, bool validates) {
    wf_text text = {0};
    wf_text_printf(&text, "%s", self->head);
    for (int i = 0; i < count; i++)
        wf_text_printf(&text, self->open, i, i + 1);
    wf_text_printf(&text, self->middle, count);
    for (int i = 0; i < count; i++)
        wf_text_printf(&text, "%s", self->close);
    wf_text_printf(&text, "%s", self->tail);
    wf_spirv module;
    const weft_status status = wf_wgsl_compile(wf_text_string(&text), &everything, &arena, &module);
    wf_text_free(&text);
    return status || !validates ? status : validate_spirv(&module);
}

static void each_limit_is_named(void **state) {
    (void)state;
    static const struct {
        pattern pattern;
        int within, past;
        const char *message;
    } cases[] = {
        {{MAIN "{ _ = ", "(", "1", ")", "; }"}, 250, 100000, "256 levels of nesting"},
        {{MAIN "{ _ = ", "- ", "1", "", "; }"}, 250, 100000, "256 levels of nesting"},
        {{MAIN "{ _ = vec2f()", ".xy", "", "", "; }"}, 250, 100000, "256 levels of nesting"},
        {{MAIN "{ _ = ", "(", "vec2f()", ".xy.xy.xy.xy)", "; }"}, 60, 200, "256 levels of nesting"},
        {{MAIN, "{", "", "}", ""}, 250, 100000, "256 levels of nesting"},
        {{MAIN "{ if true {}", "else if true {}", "", "", "}"}, 100, 513, "512 clauses of else if"},
        {{"alias A = ", "array<", "f32", ", 1>", ";" MAIN "{}"}, 32, 33, "32 levels in a type"},
        {{"alias A = ", "array<", "f32", ", 1024>", ";" MAIN "{}"}, 2, 3, "bytes in a type"},
        {{"struct S {", "m%d: f32,", "", "", "}" MAIN "{}"}, 1023, 1024, "1023 members"},
        {{"fn f(", "p%d: f32,", "", "", ") {}" MAIN "{}"}, 255, 256, "255 parameters"},
        {{MAIN "{ let a = array(", "%d,", "", "", "); }"}, 16383, 16384, "16383 arguments"},
        {{MAIN "{ switch 1 { case ", "%d,", "", "", "default {} } }"}, 1000, 16384, "16383 cases"},
        {{MAIN "{ _ = array(", "array<f32, 65536>(),", "", "", "); }"},
         1,
         2,
         "bytes in a constant"},
        {{MAIN "{}", "", "", "                                ", ""},
         1,
         (1 << 19) + 1,
         "bytes of source"},
    };
    for (size_t i = 0; i < WF_COUNT(cases); i++) {
        assert_ok(compile_pattern(&cases[i].pattern, cases[i].within, true));
        assert_fails(compile_pattern(&cases[i].pattern, cases[i].past, true),
                     WEFT_ERROR_UNSUPPORTED, cases[i].message);
    }
    static const pattern pointers = {"fn f(p: ptr<function, f32>) {}" MAIN "{",
                                     "{ var a: array<f32, 1 + %d>; f(&a[0]); }", "", "", "}"};
    assert_ok(compile_pattern(&pointers, 1024, false));
    assert_fails(compile_pattern(&pointers, 1100, false), WEFT_ERROR_UNSUPPORTED, "1024 copies");
}

static void length_is_no_limit(void **state) {
    (void)state;
    static const pattern patterns[] = {
        {MAIN "{ let a = 1.; _ = a", " + a * %d", "", "", "; }"},
        {MAIN "{ let a = 1; _ = a > 0", " && a != %d", "", "", "; }"},
        {MAIN "{", "var a%d = %d;", "", "", "}"},
        {"", "const c%d = c%d + 1;", "const c%d = 0;", "", MAIN "{ _ = c0; }"},
        {"", "fn f%d() { f%d(); }", "fn f%d() {}", "", MAIN "{ f0(); }"},
    };
    for (size_t i = 0; i < WF_COUNT(patterns); i++)
        assert_ok(compile_pattern(&patterns[i], 50000, false));
}

static int count_ops(const wf_spirv *module, SpvOp op) {
    int count = 0;
    for (size_t at = 5; at < module->word_count; at += module->words[at] >> SpvWordCountShift)
        count += (module->words[at] & SpvOpCodeMask) == (uint32_t)op;
    return count;
}

static void a_module_has_only_what_its_entry_point_reaches(void **state) {
    (void)state;
    static const char source[] =
        "struct List { count: u32, items: array<vec3f> }\n"
        "@group(0) @binding(0) var<storage> unused: f64;\n"
        "@group(0) @binding(1) var<storage> list: List;\n"
        "@group(1) @binding(2) var<storage, read_write> out: array<f32>;\n"
        "@group(0) @binding(3) var<uniform> scale: vec2f;\n"
        "var<workgroup> some: array<f32, 5>; var<workgroup> none: array<f32, 100>;\n"
        "fn first() -> f32 { return list.items[0].x * scale.x + some[0]; }\n"
        "@compute @workgroup_size(1) fn other() { none[0] = subgroupAdd(f32(unused)); }\n"
        "@compute @workgroup_size(8, 4) fn main() { out[0] = first(); }\n";
    const wf_spirv module = compiled(source, (wf_wgsl_options){"main"});
    assert_int_equal(module.features, 0);
    assert_int_equal(count_ops(&module, SpvOpFunction), 2);
    assert_memory_equal(module.workgroup_size, ((uint32_t[]){8, 4, 1}),
                        sizeof module.workgroup_size);
    assert_int_equal(module.workgroup_bytes, 32);
    const wf_wgsl_binding expected[] = {
        {1, 2, WF_WGSL_READ_WRITE, 4}, {0, 1, WF_WGSL_READ, 32}, {0, 3, WF_WGSL_UNIFORM, 8}};
    assert_int_equal(module.binding_count, WF_COUNT(expected));
    for (int i = 0; i < module.binding_count; i++) {
        const wf_wgsl_binding *found = &module.bindings[i];
        assert_true(found->group == expected[i].group && found->binding == expected[i].binding);
        assert_true(found->access == expected[i].access &&
                    found->least_bytes == expected[i].least_bytes);
    }
    assert_int_equal(compiled(source, (wf_wgsl_options){"other", ALL_FEATURES}).features,
                     WF_WGSL_F64 | WF_WGSL_SUBGROUPS);
}

static void an_unchecked_module_has_no_guards(void **state) {
    (void)state;
    static const char source[] = BUFFER "a: array<u32>;" MAIN "{ a[a[0]] = a[1] / a[2]; }";
    const wf_spirv quick = compiled(source, everything);
    const wf_spirv checked = compiled(source, (wf_wgsl_options){.checked = true});
    assert_int_equal(count_ops(&quick, SpvOpExtInst) + count_ops(&quick, SpvOpSelect), 0);
    assert_int_equal(count_ops(&checked, SpvOpExtInst), 4);
    assert_int_equal(count_ops(&checked, SpvOpSelect), 1);
}

static void packed_dots_are_spelled_out_without_their_feature(void **state) {
    (void)state;
    static const char source[] = BUFFER "a: u32;" MAIN "{ a = dot4U8Packed(a, a); }";
    assert_int_equal(compiled(source, everything).features, WF_WGSL_INTEGER_DOT);
    const wf_spirv plain = compiled(source, (wf_wgsl_options){0});
    assert_int_equal(plain.features, 0);
    assert_int_equal(count_ops(&plain, SpvOpIMul), 4);
}

static void constant_expressions_have_their_values(void **state) {
    (void)state;
    compiled("\xef\xbb\xbf"
             "enable f16;\r\n"
             "const_assert 0xffffffffu + 2 == 1 && -7 % 3 == -1 && (1 << 62) >> 61 == 2;\r\n"
             "const_assert 0.1 != 0.2 - 0.1 + 1e-12 && 0.1f == 0.1f + 1e-12 && 2049.h == 2048;\r\n"
             "const_assert true || 1 / 0 == 1;\r\n"
             "const_assert length(vec2(3, 4)) == 5 && dot4I8Packed(0xff, 0x02) == -2;\r\n"
             "const_assert (mat2x2(1, 2, 3, 4) * vec2(1, 10)).y == 42;\r\n"
             "const_assert (vec2(1, 10) * transpose(mat2x2(1, 2, 3, 4))).y == 42;\r\n"
             "const_assert (mat2x2(1, 2, 3, 4) * mat2x2(0, 1, 1, 0))[0].x == 3;\r\n" MAIN "{}",
             everything);
}

static void code_that_cannot_run_is_valid_spirv(void **state) {
    (void)state;
    static const char *const sources[] = {
        MAIN "{ loop { let a = true; return; continuing { break if a; } } }",
        MAIN "{ return; for (;;) { switch 1 { default { if true && false { continue; } } } } }",
        MAIN
        "{ loop { continuing { switch 1 { default { if true { break; } else { break; } } } } } }",
    };
    for (size_t i = 0; i < WF_COUNT(sources); i++)
        compiled(sources[i], everything);
}

static void every_test_kernel_is_valid_spirv(void **state) {
    (void)state;
    for (const char *const *name = all_kernels; *name; name++)
        for (int mode = 0; mode < 4; mode++) {
            test_kernel kernel;
            assert_ok(read_kernel(*name, mode & 1, 16, &kernel));
            compiled(wf_text_string(&kernel.source),
                     (wf_wgsl_options){"main", ALL_FEATURES, mode & 2});
            wf_text_free(&kernel.source);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(invalid_syntax_is_named_with_its_place),
        cmocka_unit_test(invalid_declarations_are_named),
        cmocka_unit_test(invalid_expressions_are_named),
        cmocka_unit_test(invalid_statements_are_named),
        cmocka_unit_test(misused_cooperative_matrices_are_named),
        cmocka_unit_test(what_the_compiler_or_the_device_lacks_is_unsupported),
        cmocka_unit_test(each_limit_is_named),
        cmocka_unit_test(length_is_no_limit),
        cmocka_unit_test(a_module_has_only_what_its_entry_point_reaches),
        cmocka_unit_test(an_unchecked_module_has_no_guards),
        cmocka_unit_test(packed_dots_are_spelled_out_without_their_feature),
        cmocka_unit_test(constant_expressions_have_their_values),
        cmocka_unit_test(code_that_cannot_run_is_valid_spirv),
        cmocka_unit_test(every_test_kernel_is_valid_spirv),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    wf_arena_free(&arena);
    return failed;
}

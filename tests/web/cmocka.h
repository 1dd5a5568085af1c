/* As much of cmocka as the op cases use. cmocka itself needs setjmp, which WebAssembly's C library
 * lacks; so here a failure throws in JavaScript, and run_ops.mjs goes on with the next case. */
#ifndef TESTS_WEB_CMOCKA_H
#define TESTS_WEB_CMOCKA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>

struct CMUnitTest {
    const char *name;
    void (*test_func)(void **state);
    void *initial_state;
};

void report(bool fails, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define print_message(...) report(false, __VA_ARGS__)
#define fail_msg(...) report(true, __VA_ARGS__)

#define _cmocka_run_group_tests(name, tests, count, set_up, tear_down) run_tests(tests, count)
int run_tests(struct CMUnitTest *tests, size_t count);

#define assert_true(x) ((x) ? (void)0 : fail_msg("%s:%d: %s is false", __FILE__, __LINE__, #x))
#define assert_false(x) assert_true(!(x))
#define assert_int_equal(a, b) assert_true((a) == (b))
#define assert_null(x) assert_true((x) == NULL)
#define assert_non_null(x) assert_true((x) != NULL)
#define skip() fail_msg("no op case may be skipped")
#define test_malloc malloc
#define test_calloc calloc
#define test_free free

#endif

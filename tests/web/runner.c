#include <stdbool.h>
#include <stdio.h>

#include "cmocka.h"

enum {
    LINE_SIZE = 2048
};

/* These three are in run_ops.mjs. */
void host_print(const char *text);
_Noreturn void host_fail(const char *text);
bool host_begin(const char *name); /* false for a case that is done or not wanted */

void print_message(const char *format, ...) {
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    host_print(line);
}

void fail_msg(const char *format, ...) {
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    host_fail(line);
}

int run_tests(struct CMUnitTest *tests, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (host_begin(tests[i].name))
            tests[i].test_func(&tests[i].initial_state);
    return 0;
}

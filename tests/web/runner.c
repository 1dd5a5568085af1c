#include <stdio.h>

#include "cmocka.h"

enum {
    LINE_SIZE = 2048
};

/* These two are in run_ops.mjs. */
void host_report(bool fails, const char *text);
bool host_begin(const char *name); /* false for a case that is done or not wanted */

void report(bool fails, const char *format, ...) {
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    host_report(fails, line);
}

int run_tests(struct CMUnitTest *tests, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (host_begin(tests[i].name))
            tests[i].test_func(&tests[i].initial_state);
    return 0;
}

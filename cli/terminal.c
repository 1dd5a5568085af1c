#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "terminal.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

/* In UTF-8 the controls U+0080 to U+009F are a lead byte, and then their own number. */
enum {
    DELETE = 0x7f,
    CONTROL_LEAD = 0xc2,
    LAST_CONTROL = 0x9f
};

typedef struct filter {
    FILE *terminal;
    bool after_lead; /* which is held back */
} filter;

static filter output, errors;

static void put_byte(filter *self, unsigned char byte) {
    bool is_control = (byte < ' ' && byte != '\t' && byte != '\n') || byte == DELETE;
    if (self->after_lead && byte > DELETE && byte <= LAST_CONTROL)
        is_control = true;
    else if (self->after_lead)
        putc(CONTROL_LEAD, self->terminal);
    self->after_lead = byte == CONTROL_LEAD;
    if (is_control)
        fprintf(self->terminal, "\\x%02x", byte);
    else if (!self->after_lead)
        putc(byte, self->terminal);
}

static ssize_t write_filtered(void *cookie, const char *bytes, size_t size) {
    filter *self = cookie;
    for (size_t i = 0; i < size; i++)
        put_byte(self, (unsigned char)bytes[i]);
    return fflush(self->terminal) == 0 ? (ssize_t)size : 0;
}

static FILE *guarded(FILE *stream, filter *self, int buffering) {
    self->terminal = stream;
    if (!isatty(fileno(stream)))
        return stream;
    FILE *filtered = fopencookie(self, "w", (cookie_io_functions_t){.write = write_filtered});
    if (!filtered)
        return stream;
    setvbuf(stream, NULL, _IOFBF, BUFSIZ);
    setvbuf(filtered, NULL, buffering, BUFSIZ);
    return filtered;
}

void cli_terminal_guard(void) {
    stdout = guarded(stdout, &output, _IOLBF);
    stderr = guarded(stderr, &errors, _IONBF);
}

void cli_terminal_erase_line(void) {
    fputs("\r\033[K", errors.terminal);
    fflush(errors.terminal);
}

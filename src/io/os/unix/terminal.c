/* Output goes through a filter, which spells each control character but the tab and the newline as
 * \x1b is spelt. */
#include "io/os/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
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

#ifdef __APPLE__
static int write_block(void *cookie, const char *bytes, int size) {
    return write_filtered(cookie, bytes, (size_t)size) == size ? size : -1;
}

static FILE *open_filtered(filter *self) {
    return fwopen(self, write_block);
}
#else
static FILE *open_filtered(filter *self) {
    return fopencookie(self, "w", (cookie_io_functions_t){.write = write_filtered});
}
#endif

static FILE *guarded(FILE *stream, filter *self, int buffering) {
    self->terminal = stream;
    if (!isatty(fileno(stream)))
        return stream;
    FILE *filtered = open_filtered(self);
    if (!filtered)
        return stream;
    setvbuf(stream, NULL, _IOFBF, BUFSIZ);
    setvbuf(filtered, NULL, buffering, BUFSIZ);
    return filtered;
}

void wf_terminal_guard(void) {
    stdout = guarded(stdout, &output, _IOLBF);
    stderr = guarded(stderr, &errors, _IONBF);
}

void wf_terminal_erase_line(void) {
    fputs("\r\033[K", errors.terminal);
    fflush(errors.terminal);
}

bool wf_is_terminal(wf_standard_stream stream) {
    return isatty((int)stream);
}

int wf_terminal_columns(void) {
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    return window.ws_col;
}

bool wf_read_line(wf_text *line) {
    char *bytes = NULL;
    const ssize_t size = getline(&bytes, &(size_t){0}, stdin);
    line->length = 0;
    if (size > 0)
        wf_text_append(line, bytes, (size_t)size);
    free(bytes);
    return size > 0 && !line->failed;
}

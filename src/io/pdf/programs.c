#include "io/pdf/programs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "io/os/file.h"

#define MOST_SECONDS 30.0
#define MOST_MEMORY (1024 * WF_MIB)
#define MOST_PRINTED (64 * WF_MIB)
#define BLANKS " \t"

enum {
    BYTES_A_PIXEL = 16, /* JPEG 2000 is decoded to four bytes a channel */
    NUMBER_SIZE = 16,
    FIXED_ARGUMENTS = 6
};

weft_status wf_pdf_run(const char *const *arguments, wf_process_limits most, weft_writer output,
                       wf_process_end *end) {
    weft_status status = wf_process_run(arguments, most, output, end);
    if (status != WEFT_ERROR_UNSUPPORTED)
        return status;
    const bool is_qpdf = strcmp(arguments[0], "qpdf") == 0;
    const char *package = is_qpdf ? "qpdf" : "poppler";
    return wf_fail(status,
                   "%s; get it with one of: apt install %s, brew install %s, "
                   "conda install -c conda-forge %s",
                   weft_last_error(), is_qpdf ? package : "poppler-utils", package, package);
}

const char *wf_pdf_complaint(wf_process_end *end) {
    char *last = NULL;
    /* If the room ran out, what follows the last line end is cut short. */
    for (char *line = end->errors, *stop; (stop = strchr(line, '\n')); line = stop + 1)
        if (stop > line && strncmp(line, "Fontconfig", strlen("Fontconfig")) != 0)
            last = line;
    if (!last)
        return NULL;
    const size_t size = strcspn(last, "\r\n");
    for (size_t i = 0; i < size; i++)
        end->errors[i] = (char)(last[i] >= ' ' && last[i] <= '~' ? last[i] : '?');
    end->errors[size] = '\0';
    return end->errors;
}

static weft_status run_poppler(wf_poppler_call *call, weft_writer output, uint64_t most_output) {
    char first[NUMBER_SIZE], last[NUMBER_SIZE];
    snprintf(first, sizeof first, "%d", call->first);
    snprintf(last, sizeof last, "%d", call->last);
    const char *arguments[FIXED_ARGUMENTS + WF_COUNT(call->flags)] = {
        call->program, "-f", first, "-l", last, call->path};
    memcpy(arguments + FIXED_ARGUMENTS, call->flags, sizeof call->flags);
    const uint64_t most_memory = MOST_MEMORY + (uint64_t)call->pixels * BYTES_A_PIXEL;
    const weft_status status = wf_pdf_run(
        arguments, (wf_process_limits){MOST_SECONDS, most_memory, most_output}, output, &call->end);
    if (status == WEFT_ERROR_LIMIT)
        return wf_fail(status, "the PDF holds too much once unpacked: %s", weft_last_error());
    WF_TRY(status);
    if (call->end.exit_status == 0)
        return WEFT_OK;
    if (strstr(call->end.errors, "Incorrect password"))
        return wf_fail(WEFT_ERROR_FORMAT, "the PDF is encrypted; unlock a copy, as in: "
                                          "qpdf --decrypt --password=WORD FILE.pdf OPEN.pdf");
    if (strstr(call->end.errors, "Usage:"))
        return wf_fail(WEFT_ERROR_FORMAT, "%s is too old; PDF files need Poppler 22.05 or later",
                       call->program);
    const char *complaint = wf_pdf_complaint(&call->end);
    return wf_fail(WEFT_ERROR_FORMAT, "the PDF is damaged (%s ended with status %d%s%s)",
                   call->program, call->end.exit_status, complaint ? ": " : "",
                   complaint ? complaint : "");
}

weft_status wf_poppler_run(wf_poppler_call *call, weft_writer output) {
    return run_poppler(call, output, 0);
}

weft_status wf_poppler_print(wf_poppler_call *call, wf_text *output) {
    WF_TRY(run_poppler(call, wf_text_writer(output), MOST_PRINTED));
    for (size_t i = 0; i < output->length; i++) /* a font may map a character to NUL */
        if (output->data[i] == '\0')
            output->data[i] = '\1';
    return WEFT_OK;
}

char *wf_scan_line(char **rest) {
    char *line = *rest;
    if (!line || *line == '\0')
        return NULL;
    char *end = line + strcspn(line, "\n");
    *rest = end + (*end != '\0');
    end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
    return line;
}

double wf_scan_number(char **rest) {
    char *at = *rest + strspn(*rest, BLANKS);
    double value = 0, divisor = *at == '-' ? -1 : 1;
    at += *at == '-';
    if (*at < '0' || *at > '9')
        return NAN;
    for (bool is_fraction = false; (*at >= '0' && *at <= '9') || *at == '.'; at++) {
        if (*at == '.') {
            is_fraction = true;
            continue;
        }
        value = 10 * value + (*at - '0');
        divisor *= is_fraction ? 10 : 1;
    }
    *rest = at;
    return value / divisor;
}

bool wf_scan_word(char **rest, const char *word) {
    char *at = *rest + strspn(*rest, BLANKS);
    if (strncmp(at, word, strlen(word)) != 0)
        return false;
    *rest = at + strlen(word);
    return true;
}

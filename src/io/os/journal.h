/* A file that grows at its end, by whole entries. */
#ifndef WF_IO_OS_JOURNAL_H
#define WF_IO_OS_JOURNAL_H

#include <stddef.h>

#include "weft/status.h"

typedef struct wf_journal {
    const char *path; /* NULL unless it is open */
    int descriptor;
    size_t size;
} wf_journal;

/* Creates the file if it is missing. The path must last until it is closed. */
weft_status wf_journal_open(wf_journal *journal, const char *path);
void wf_journal_close(wf_journal *journal);

/* Drops all but the first `size` bytes. */
weft_status wf_journal_keep(wf_journal *journal, size_t size);

/* A failure leaves no part of the entry. */
weft_status wf_journal_append(wf_journal *journal, const char *entry, size_t size);

/* Puts the entries so far on the disk. */
weft_status wf_journal_flush(wf_journal *journal);

#endif

#include "io/os/journal.h"

#include "io/os/calls.h"
#include "io/os/error.h"

weft_status wf_journal_open(wf_journal *journal, const char *path) {
    int descriptor = wf_os_open(path, WF_OS_APPEND);
    if (descriptor < 0)
        return wf_fail_errno("write", path);
    *journal = (wf_journal){path, descriptor, (size_t)wf_os_size(descriptor)};
    return WEFT_OK;
}

void wf_journal_close(wf_journal *journal) {
    if (journal->path)
        wf_os_close(journal->descriptor);
    journal->path = NULL;
}

weft_status wf_journal_keep(wf_journal *journal, size_t size) {
    if (size < journal->size && !wf_os_truncate(journal->descriptor, (int64_t)size))
        return wf_fail_errno("write", journal->path);
    journal->size = size;
    return WEFT_OK;
}

weft_status wf_journal_append(wf_journal *journal, const char *entry, size_t size) {
    const size_t start = journal->size;
    for (size_t done = 0; done < size; done = journal->size - start) {
        int64_t written = wf_os_write(journal->descriptor, entry + done, size - done);
        if (written < 0) {
            weft_status status = wf_fail_errno("write", journal->path);
            WF_TRY(wf_journal_keep(journal, start));
            return status;
        }
        journal->size += (size_t)written;
    }
    return WEFT_OK;
}

weft_status wf_journal_flush(wf_journal *journal) {
    return wf_os_flush(journal->descriptor) ? WEFT_OK : wf_fail_errno("write", journal->path);
}

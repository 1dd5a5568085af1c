#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "io/os/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/os/error.h"

weft_status wf_journal_open(wf_journal *journal, const char *path) {
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0)
        return wf_fail_errno("write", path);
    off_t end = lseek(descriptor, 0, SEEK_END);
    *journal = (wf_journal){path, descriptor, end > 0 ? (size_t)end : 0};
    return WEFT_OK;
}

void wf_journal_close(wf_journal *journal) {
    if (journal->path)
        close(journal->descriptor);
    journal->path = NULL;
}

weft_status wf_journal_keep(wf_journal *journal, size_t size) {
    if (size < journal->size && ftruncate(journal->descriptor, (off_t)size) != 0)
        return wf_fail_errno("write", journal->path);
    journal->size = size;
    return WEFT_OK;
}

weft_status wf_journal_append(wf_journal *journal, const char *entry, size_t size) {
    const size_t start = journal->size;
    for (size_t done = 0; done < size; done = journal->size - start) {
        ssize_t written = write(journal->descriptor, entry + done, size - done);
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
    return fsync(journal->descriptor) == 0 ? WEFT_OK : wf_fail_errno("write", journal->path);
}

/* What the faults of language models share. Each test works in a new folder, by relative paths. */
#ifndef TESTS_FAULTS_LM_SUPPORT_H
#define TESTS_FAULTS_LM_SUPPORT_H

#include "faults/disk_faults.h"
#include "weft/io.h"

/* Where a job puts all that it writes. It is also the cache. */
#define OUT "out"

/* Group set-up and tear-down: the folder, with "chats.jsonl" in it, and a device in the state. */
int enter_folder(void **state);
int leave_folder(void **state);

void put_file(const char *path, const char *text);

typedef struct writing_job {
    scenario *run;
    void *user;
} writing_job;

/* The scenario of a writing_job, which starts with no OUT. A failure must leave no temporary file
 * and no part of a log's line. The job then runs again, and must leave a clean run's files. */
weft_status try_until_written(void *user);

/* Sweeps such a job with no memory, and with a full disk. */
void sweep_writing(const char *name, scenario *run, void *user);

/* The scenario's writer. */
extern const weft_writer into_result;

#endif

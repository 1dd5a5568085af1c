#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "faults/lm_support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/checksum.h"
#include "io/os/file.h"

enum {
    OPEN_FOLDERS = 8
};

static char folder[] = "weft-faults-XXXXXX";
static uint64_t files_hash;

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info;
    (void)kind;
    (void)place;
    return remove(path);
}

static void remove_folder(const char *path) {
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

void put_file(const char *path, const char *text) {
    assert_ok(wf_file_replace(path, text, strlen(text)));
}

int enter_folder(void **state) {
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    setenv("WEFT_CACHE", OUT, true);
#define CHAT(question, reply)                                                                      \
    "[{\"role\": \"user\", \"content\": \"" question "\"},"                                        \
    " {\"role\": \"assistant\", \"content\": \"" reply "\"}]\r\n"
    put_file("chats.jsonl", CHAT("warp", "weft") CHAT("a", "loom") CHAT("weft", "a warp"));
    return set_up_device(state);
}

int leave_folder(void **state) {
    assert_int_equal(chdir(".."), 0);
    remove_folder(folder);
    return tear_down_device(state);
}

static int check_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info;
    if (kind != FTW_F)
        return 0;
    if (strstr(path, ".tmp") || strstr(path, ".partial"))
        fail_with("%s was left behind", path);
    weft_bytes bytes;
    assert_ok(wf_file_map(path, &bytes));
    const char *text = bytes.data;
    if (strcmp(path + place->base, "log.jsonl") == 0)
        assert_true(bytes.size == 0 || text[bytes.size - 1] == '\n');
    else /* a sum, since the order is the file system's */
        files_hash += wf_checksum(wf_checksum(0, path, strlen(path)), text, bytes.size);
    bytes.release(&bytes);
    return 0;
}

static uint64_t check_files(void) {
    files_hash = 0;
    nftw(OUT, check_entry, OPEN_FOLDERS, FTW_PHYS);
    return files_hash;
}

weft_status try_until_written(void *user) {
    static uint64_t clean_hash; /* a sweep starts with a clean run */
    const writing_job *job = user;
    remove_folder(OUT);
    weft_status status = job->run(job->user);
    char message[WF_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", weft_last_error());
    make_room();
    if (status != WEFT_OK && !wf_path_exists(OUT))
        return status;
    if (status != WEFT_OK) {
        check_files();
        if (job->run(job->user) != WEFT_OK)
            fail_with("after \"%s\" a second try gave: %s", message, weft_last_error());
    }
    if (!fault_has_struck())
        clean_hash = check_files();
    if (check_files() != clean_hash)
        fail_with("after \"%s\" the files are not those of a clean run", message);
    weft_set_last_error(message);
    return status;
}

void sweep_writing(const char *name, scenario *run, void *user) {
    char title[WF_MESSAGE_SIZE];
    snprintf(title, sizeof title, "%s, on a full disk", name);
    writing_job job = {run, user};
    sweep_disk(title, try_until_written, &job);
    sweep_allocations(name, try_until_written, &job, (sweep_options){.by_stack = true});
}

static weft_status note_bytes(const void *bytes, size_t size, void *user) {
    (void)user;
    note_result(bytes, size);
    return WEFT_OK;
}

const weft_writer into_result = {note_bytes};

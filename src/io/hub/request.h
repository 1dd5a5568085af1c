/* One GET of a file of the hub, with the redirects that it leads to. */
#ifndef WF_IO_HUB_REQUEST_H
#define WF_IO_HUB_REQUEST_H

#include "io/os/partial.h"

enum {
    WF_COMMIT_DIGITS = 40,
    WF_SHA256_DIGITS = 64,
    WF_MOST_QUERY_BYTES = 4096
};

typedef struct wf_hub_request {
    const char *url;
    const char *token; /* or NULL. It goes to the URL's own scheme, host and port alone. */
    wf_partial *file;  /* the request is for the bytes after those that it has */
    int64_t most_bytes;
    const char *name; /* for `on_progress`, which is optional */
    void (*on_progress)(const char *name, int64_t done, int64_t total, void *user);
    void *user;
    long patience_seconds; /* how long the server may send nothing */
    bool of_data_set;      /* and not of a model, for messages */
    bool is_page;          /* so that HTML is no sign of a login form */
} wf_hub_request;

typedef enum wf_hub_failure {
    WF_HUB_FINAL,     /* asking again would not help */
    WF_HUB_MISSING,   /* the repository has no such file */
    WF_HUB_FORBIDDEN, /* with no reason given, as a plain file store answers for a missing file */
    WF_HUB_BUSY,      /* the server asks for another try */
    WF_HUB_BROKEN,    /* the connection failed or ended early */
    WF_HUB_LOCAL      /* the file cannot be written, or is past its limit */
} wf_hub_failure;

typedef struct wf_hub_answer {
    /* In hexadecimal; empty if the server names none. */
    char commit[WF_COMMIT_DIGITS + 1], sha256[WF_SHA256_DIGITS + 1];
    bool delimited; /* the body's end was marked, and was not just that of the connection */
    wf_hub_failure failure;
    long wait_seconds;                    /* that a busy server asks for, or -1 */
    char next_query[WF_MOST_QUERY_BYTES]; /* of a list's next page, after the '?'; or empty */
} wf_hub_answer;

/* `answer` is filled in even after a failure. */
weft_status wf_hub_get(const wf_hub_request *request, wf_hub_answer *answer);

/* Whether a text is exactly so many hexadecimal digits, in lower case. */
bool wf_is_hexadecimal(const char *text, size_t digits);

#endif

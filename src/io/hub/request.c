#define CURL_DISABLE_TYPECHECK /* its macros make hundreds of statements of each call */
#include "io/hub/request.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/hub/settings.h"

#define HEXADECIMAL "0123456789abcdef"

enum {
    HTTP_OK = 200,
    HTTP_PARTIAL_CONTENT = 206,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_RANGE_NOT_SATISFIABLE = 416,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_FIRST_SERVER_ERROR = 500,
    MOST_REDIRECTS = 20,
    DECIMAL = 10
};

enum {
    FIRST_RESPONSE = 0,
    LAST_RESPONSE = -1
};

typedef struct transfer {
    const wf_hub_request *request;
    wf_hub_answer *answer;
    CURL *curl;
    bool started;       /* the headers of the body have been accepted */
    int64_t first;      /* where in the file the body starts */
    weft_status status; /* of what the callbacks did */
} transfer;

bool wf_is_hexadecimal(const char *text, size_t digits) {
    return strspn(text, HEXADECIMAL) == digits && text[digits] == '\0';
}

/* ---- Headers ---- */

/* "" if that response has none. */
static const char *header_of(const transfer *job, const char *name, int response) {
    struct curl_header *header;
    return curl_easy_header(job->curl, name, 0, CURLH_HEADER, response, &header) == CURLHE_OK
               ? header->value
               : "";
}

/* The hub says what a large file is as it redirects to the host that stores it. */
static const char *first_header(const transfer *job, const char *name) {
    const char *value = "";
    for (int response = 0; response <= MOST_REDIRECTS && !value[0]; response++)
        value = header_of(job, name, response);
    return value;
}

static long status_code(const transfer *job) {
    long code = 0;
    curl_easy_getinfo(job->curl, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

static void take_digits(const char *value, char *digits, size_t count) {
    value += strspn(value, "\"");
    if (strspn(value, HEXADECIMAL) == count)
        memcpy(digits, value, count);
}

/* The hub's limit reads `"resolvers";r=0;t=55`: no requests are left for 55 seconds. */
static long asked_wait(const transfer *job) {
    static const char used_up[] = "r=0;t=";
    const char *limit = strstr(header_of(job, "ratelimit", LAST_RESPONSE), used_up);
    const char *seconds =
        limit ? limit + strlen(used_up) : header_of(job, "retry-after", LAST_RESPONSE);
    return seconds[0] >= '0' && seconds[0] <= '9' ? strtol(seconds, NULL, DECIMAL) : -1;
}

/* The header reads `<URL>; rel="next"`. Only the query is taken, so that neither a mirror's link to
 * the hub itself nor any other leads the token elsewhere. */
static void take_next_query(const char *links, char query[WF_MOST_QUERY_BYTES]) {
    for (const char *link = links; (link = strchr(link, '<'));) {
        const size_t size = strcspn(++link, ">"), path = strcspn(link, "?>");
        const char *relation = strstr(link + size, "rel=\"next\""), *other = strchr(link, '<');
        if (relation && (!other || relation < other) && path < size)
            snprintf(query, WF_MOST_QUERY_BYTES, "%.*s", (int)(size - path - 1), link + path + 1);
    }
}

/* The ETag of a storage host may look like a SHA-256 and be none, so only the hub's own counts. */
static void read_headers(const transfer *job) {
    wf_hub_answer *answer = job->answer;
    take_next_query(header_of(job, "link", LAST_RESPONSE), answer->next_query);
    take_digits(first_header(job, "x-repo-commit"), answer->commit, WF_COMMIT_DIGITS);
    const char *linked = first_header(job, "x-linked-etag");
    if (job->started)
        take_digits(linked[0] ? linked : header_of(job, "etag", FIRST_RESPONSE), answer->sha256,
                    WF_SHA256_DIGITS);
    long version = 0;
    curl_easy_getinfo(job->curl, CURLINFO_HTTP_VERSION, &version);
    answer->delimited = version >= CURL_HTTP_VERSION_2_0 ||
                        header_of(job, "content-length", LAST_RESPONSE)[0] ||
                        strstr(header_of(job, "transfer-encoding", LAST_RESPONSE), "chunked");
    answer->wait_seconds = asked_wait(job);
}

/* ---- Failures ---- */

static weft_status fail(const transfer *job, wf_hub_failure failure, const char *cause) {
    job->answer->failure = failure;
    return wf_fail(WEFT_ERROR_IO, "cannot download %s: %s", job->request->url, cause);
}

static weft_status fail_too_large(const transfer *job) {
    job->answer->failure = WF_HUB_LOCAL;
    return wf_fail(WEFT_ERROR_LIMIT, "%s is larger than the limit of %" PRId64 " bytes",
                   job->request->url, job->request->most_bytes);
}

/* What the file has is not the start of what the server has, so the next try takes it all. */
static weft_status fail_range(const transfer *job) {
    job->answer->failure = WF_HUB_LOCAL;
    WF_TRY(wf_partial_clear(job->request->file));
    return fail(job, WF_HUB_BUSY, "the server did not send the part that was asked for");
}

static const char *explain_refusal(const transfer *job, long code, wf_arena *arena) {
    const char *error = header_of(job, "x-error-code", LAST_RESPONSE);
    const char *what = job->request->of_data_set ? "data set" : "model";
    bool has_token = job->request->token != NULL;
    if (strcmp(error, "GatedRepo") == 0)
        return wf_format(
            arena, "the %s is gated%s", what,
            has_token ? ", and your token has no access; accept its terms on its page"
                      : "; accept its terms on its page, and set HF_TOKEN or run `hf auth login`");
    if (strcmp(error, "RevisionNotFound") == 0)
        return wf_format(arena, "the %s has no such branch, tag or commit", what);
    if (strcmp(error, "RepoNotFound") == 0 || code == HTTP_UNAUTHORIZED)
        return wf_format(arena, "there is no such %s, or %s", what,
                         has_token ? "your token does not open it"
                                   : "it is private and needs HF_TOKEN");
    return NULL;
}

static weft_status fail_status(const transfer *job, wf_arena *arena) {
    long code = status_code(job);
    if (code == HTTP_RANGE_NOT_SATISFIABLE && job->request->file->size > 0)
        return fail_range(job);
    const char *refusal = explain_refusal(job, code, arena);
    if (refusal)
        return fail(job, WF_HUB_FINAL, wf_format(arena, "%s (HTTP status %ld)", refusal, code));
    wf_hub_failure failure = code == HTTP_NOT_FOUND ? WF_HUB_MISSING : WF_HUB_FINAL;
    if (code == HTTP_FORBIDDEN)
        failure = WF_HUB_FORBIDDEN;
    if (code == HTTP_TOO_MANY_REQUESTS || code >= HTTP_FIRST_SERVER_ERROR)
        failure = WF_HUB_BUSY;
    return fail(job, failure, wf_format(arena, "HTTP status %ld", code));
}

/* ---- The body ---- */

/* A server that knows no ranges sends the whole file. */
static weft_status start_body(transfer *job) {
    static const char page[] = "text/html", unit[] = "bytes ";
    wf_partial *file = job->request->file;
    if (!job->request->is_page &&
        curl_strnequal(header_of(job, "content-type", LAST_RESPONSE), page, strlen(page)))
        return fail(job, WF_HUB_FINAL, "the server sent a web page, perhaps to ask for a login");
    if (status_code(job) == HTTP_PARTIAL_CONTENT) {
        const char *range = header_of(job, "content-range", LAST_RESPONSE);
        if (!curl_strnequal(range, unit, strlen(unit)) ||
            strtoll(range + strlen(unit), NULL, DECIMAL) != file->size)
            return fail_range(job);
    } else if (status_code(job) == HTTP_OK) {
        job->answer->failure = WF_HUB_LOCAL;
        WF_TRY(wf_partial_clear(file));
    } else {
        return fail(job, WF_HUB_FINAL, "the server's answer holds no file");
    }
    job->first = file->size;
    job->started = true;
    return WEFT_OK;
}

/* Before version 8.4, curl holds only an announced size against the limit. */
static weft_status take_bytes(transfer *job, const char *bytes, size_t size) {
    if (!job->started)
        WF_TRY(start_body(job));
    if (job->request->file->size + (int64_t)size > job->request->most_bytes)
        return fail_too_large(job);
    job->answer->failure = WF_HUB_LOCAL;
    return wf_partial_append(job->request->file, bytes, size);
}

static size_t receive(char *bytes, size_t size, size_t count, void *user) {
    transfer *job = user;
    job->status = take_bytes(job, bytes, size * count);
    return job->status == WEFT_OK ? size * count : 0;
}

static int report(void *user, curl_off_t total, curl_off_t done, curl_off_t to_send,
                  curl_off_t sent) {
    (void)to_send;
    (void)sent;
    const transfer *job = user;
    const wf_hub_request *request = job->request;
    if (job->started)
        request->on_progress(request->name, job->first + done, total > 0 ? job->first + total : 0,
                             request->user);
    return 0;
}

/* ---- The request ---- */

static void set_options(transfer *job, wf_arena *arena) {
    const wf_hub_request *request = job->request;
    CURL *curl = job->curl;
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, request->patience_seconds);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, request->patience_seconds);
    curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)request->most_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, job);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, report);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, job);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!request->on_progress);
    if (request->file->size > 0)
        curl_easy_setopt(curl, CURLOPT_RANGE,
                         wf_format(arena, "%" PRId64 "-", request->file->size));
    if (request->token) { /* libcurl keeps credentials from the other origins of a redirect */
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request->token);
    }
    const char *certificates = wf_root_certificates("", arena);
    if (certificates)
        curl_easy_setopt(curl, CURLOPT_CAINFO, certificates);
}

static weft_status perform(transfer *job, wf_arena *arena) {
    set_options(job, arena);
    if (arena->failed)
        return wf_fail_memory();
    CURLcode result = curl_easy_perform(job->curl);
    if (result == CURLE_OK && !job->started) /* an empty body */
        job->status = start_body(job);
    read_headers(job);
    WF_TRY(job->status);
    switch (result) {
    case CURLE_OK:
        return WEFT_OK;
    case CURLE_HTTP_RETURNED_ERROR:
        return fail_status(job, arena);
    case CURLE_FILESIZE_EXCEEDED:
        return fail_too_large(job);
    case CURLE_OPERATION_TIMEDOUT:
        return fail(
            job, WF_HUB_BROKEN,
            wf_format(arena, "the server stalled for %ld s", job->request->patience_seconds));
    default:
        return fail(job, WF_HUB_BROKEN, curl_easy_strerror(result));
    }
}

weft_status wf_hub_get(const wf_hub_request *request, wf_hub_answer *answer) {
    *answer = (wf_hub_answer){.failure = WF_HUB_LOCAL};
    transfer job = {request, answer, curl_easy_init()};
    wf_arena arena = {0};
    weft_status status = job.curl ? perform(&job, &arena) : wf_fail_memory();
    curl_easy_cleanup(job.curl);
    wf_arena_free(&arena);
    return status;
}

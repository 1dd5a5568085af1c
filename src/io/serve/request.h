/* A request of the API: its JSON body, and its response or its refusal in OpenAI's form. */
#ifndef WF_IO_SERVE_REQUEST_H
#define WF_IO_SERVE_REQUEST_H

#include <jansson.h>

#include "io/serve/server.h"

typedef struct wf_problem {
    wf_http_status status;
    const char *code, *param; /* either may be NULL */
} wf_problem;

typedef struct wf_request {
    weft_server *server;
    wf_exchange *exchange;
    json_t *body;
    json_t *unread; /* the fields of the body that have not been taken */
    wf_problem problem;
    wf_job *job; /* once it is admitted */
} wf_request;

/* Fails, and notes how the failure is to be answered. Without a note it is a bad request. */
#define wf_refuse(request, status, code, ...)                                                      \
    ((request)->problem = (wf_problem){status, code}, wf_fail(WEFT_ERROR_ARGUMENT, __VA_ARGS__))

/* The same for a bad field of the body. The message goes on from its name. */
weft_status wf_refuse_field(wf_request *request, const char *name, const char *format, ...)
    WF_PRINTF(3, 4);

/* ---- The body. A field that is null counts as missing, and leaves its result as it was. ---- */

weft_status wf_parse_body(wf_request *request);

/* A field's value, or NULL. */
json_t *wf_take(wf_request *request, const char *name);

weft_status wf_take_flag(wf_request *request, const char *name, bool *flag);
weft_status wf_take_number(wf_request *request, const char *name, double least, double most,
                           double *number);
weft_status wf_take_integer(wf_request *request, const char *name, int64_t least, int64_t most,
                            int64_t *integer);

/* The decoder's or the encoder's entry that "model" names; with no name, the first. */
weft_status wf_take_model(wf_request *request, bool encoder, const wf_served_model **model);

/* Refuses any field that has not been taken and would have changed the result. */
weft_status wf_refuse_the_rest(wf_request *request);

/* A string that has no NUL in it, or else NULL. */
const char *wf_text_of(const json_t *value);
bool wf_text_is(const json_t *value, const char *text);

/* ---- Responses. Each function that takes a value also releases it. ---- */

/* A string of any bytes. Those that are not UTF-8 are spelled as OpenAI does: "bytes:\xe2\x80". */
json_t *wf_json_bytes(const char *bytes, size_t size);

/* Appends compact JSON. A value of NULL makes the text fail. */
void wf_write_json(wf_text *text, json_t *value);

weft_status wf_respond_json(wf_request *request, wf_http_status status, json_t *value);

/* The body that tells of the thread's latest failure, and the status for it. */
json_t *wf_describe_failure(wf_request *request, weft_status status);

#endif

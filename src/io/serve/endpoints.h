/* The endpoints that give the device work. Each responds, or fails. */
#ifndef WF_IO_SERVE_ENDPOINTS_H
#define WF_IO_SERVE_ENDPOINTS_H

#include "io/serve/job.h"

weft_status wf_serve_chat(wf_request *request);
weft_status wf_serve_completion(wf_request *request);
weft_status wf_serve_embeddings(wf_request *request);

/* ---- What the first two share ---- */

enum {
    WF_MOST_LOGPROBS = 20
};

/* Opens a job, and reads the model and the fields about sampling. */
weft_status wf_open_generation(wf_request *request);

/* Makes room for the job's prompts. */
weft_status wf_add_prompts(wf_request *request, size_t count);

/* Reads the last fields, checks the prompts against the limits, submits the job and responds. */
weft_status wf_generate(wf_request *request);

/* Responds with a submitted job's replies, as they come or at their end. */
weft_status wf_respond_with_replies(wf_request *request);
void wf_transcripts_free(wf_job *job);

#endif

/* Who may talk to a server. A page in a browser can send requests to any port of the machine, under
 * its own origin or, by DNS rebinding, under a name of its own. Neither must get an answer. */
#ifndef WF_IO_SERVE_GUARD_H
#define WF_IO_SERVE_GUARD_H

#include "io/serve/request.h"

weft_status wf_check_host_and_origin(wf_request *request);
weft_status wf_check_api_key(wf_request *request);

/* Adds the headers that tell a browser what it may do with a response. */
void wf_add_browser_headers(const weft_server *server, wf_exchange *exchange);

#endif

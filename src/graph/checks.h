/* Checks that a graph makes of its own values as it runs, such as that an index is in its axis.
 * The number of one that fails stays on the device, from run to run, until a result is read. */
#ifndef WF_GRAPH_CHECKS_H
#define WF_GRAPH_CHECKS_H

#include "graph/graph.h"

typedef struct wf_check {
    weft_tensor is_bad; /* bool, of any shape */
    const char *message;
} wf_check;

/* Adds the messages to the graph's, and a pair of ports that is named after the first of them. */
void wf_add_checks(weft_graph *graph, const wf_check *checks, int count);

/* Each port is one i32: 0, or 1 more than the index of a message. The output is the greater of the
 * input and what the run found. */
typedef struct wf_check_ports {
    char input[sizeof "weft.failed_before.-2147483648"];
    char output[sizeof "weft.failed.-2147483648"];
} wf_check_ports;

wf_check_ports wf_check_ports_at(int first_message);
bool wf_is_check_port(const char *name);

#endif

#include "graph/checks.h"

#include <stdio.h>
#include <string.h>

#include "graph/ops/compose.h"

#define PORT "weft.failed"

wf_check_ports wf_check_ports_at(int first_message) {
    wf_check_ports names;
    snprintf(names.input, sizeof names.input, PORT "_before.%d", first_message);
    snprintf(names.output, sizeof names.output, PORT ".%d", first_message);
    return names;
}

bool wf_is_check_port(const char *name) {
    return strncmp(name, PORT, strlen(PORT)) == 0;
}

void wf_add_checks(weft_graph *graph, const wf_check *checks, int count) {
    if (count == 0 || graph->status != WEFT_OK)
        return;
    int first = graph->check_messages.count;
    weft_tensor *flags = WF_NEW(&graph->arena, weft_tensor, count + 1);
    for (int i = 0; i < count && flags; i++) {
        flags[i] = weft_any(checks[i].is_bad, WEFT_ALL_AXES, false);
        (void)WF_PUSH(&graph->arena, &graph->check_messages,
                      wf_format(&graph->arena, "%s", checks[i].message));
    }
    if (!flags || graph->arena.failed) {
        wf_out_of_memory(graph);
        return;
    }
    /* The earliest failure is told, since later ones may follow from it. */
    flags[count] = weft_full(graph, WEFT_BOOL, WEFT_SCALAR, true);
    weft_tensor place = weft_argmax(weft_cast(weft_stack(flags, count + 1, 0), WEFT_I32), 0, false);
    weft_tensor found = wf_fill(weft_add_scalar(place, first + 1), wf_is(place, count), 0);
    const wf_check_ports names = wf_check_ports_at(first);
    weft_output(weft_maximum(found, weft_input(graph, names.input, WEFT_I32, WEFT_SCALAR)),
                names.output);
}

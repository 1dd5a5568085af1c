/* Finds a builtin function by its name. */
#include <string.h>

#include "base/size.h"
#include "wgsl/builtins/builtins.h"

const wf_wg_builtin *wf_wg_find_builtin(wf_wg_name *name) {
    static const wf_wg_builtin *const tables[] = {wf_wg_numeric_builtins, wf_wg_bit_builtins,
                                                  wf_wg_collective_builtins,
                                                  wf_wg_cooperative_builtins};
    for (size_t i = 0; i < WF_COUNT(tables) && !name->builtin; i++)
        for (const wf_wg_builtin *row = tables[i]; row->name && !name->builtin; row++)
            if (strcmp(row->name, name->text) == 0)
                name->builtin = row;
    return name->builtin;
}

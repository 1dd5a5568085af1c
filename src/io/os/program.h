/* What concerns the whole process. It is for the command: the libraries call none of it. */
#ifndef WF_IO_OS_PROGRAM_H
#define WF_IO_OS_PROGRAM_H

#include <stdbool.h>

/* Call it first. Afterwards the arguments are UTF-8, the standard streams carry bytes unchanged,
 * and passing one of the process's limits is an error and not its end. */
void wf_program_begin(int *count, char ***arguments);

/* Calls `handler` with the number of the signal, in place of ending the process, on Ctrl-C or a
 * request to end. A second one does not wait. With `closings`, it is also called when the terminal
 * or a pipe closes. The handler may run in any thread, and should only set an atomic flag. */
void wf_catch_interrupts(void (*handler)(int signal), bool closings);

/* Ctrl-C and a request to end take their course again. */
void wf_release_interrupts(void);

#endif

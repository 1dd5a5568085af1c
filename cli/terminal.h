/* File names, data and a model's text come from others, and a terminal obeys the control codes in
 * them. So all that the command prints to one goes through a filter. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

/* Where standard output or standard error is a terminal, it spells each control character but the
 * tab and the newline as \x1b is spelt. */
void cli_terminal_guard(void);

/* Erases the line that standard error's cursor is on. */
void cli_terminal_erase_line(void);

#endif

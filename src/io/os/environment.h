/* What the user and the system have set. */
#ifndef WF_IO_OS_ENVIRONMENT_H
#define WF_IO_OS_ENVIRONMENT_H

/* The value of a variable of the environment; NULL if it is not set, or is empty. */
const char *wf_environment(const char *name);

/* NULL if no variable says. */
const char *wf_home_folder(void);

/* The files in which the system may keep its root certificates, up to a NULL. */
extern const char *const wf_certificate_files[];

#endif

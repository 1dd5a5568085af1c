/* measure REPORT COMMAND...: prints the command's process id, runs it, and writes its seconds of
 * CPU and its peak of resident KiB into the file REPORT. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds(struct timeval time) {
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

int main(int count, char **arguments) {
    if (count < 3)
        return EXIT_FAILURE;
    const pid_t child = fork();
    if (child == 0) {
        dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
        execvp(arguments[2], &arguments[2]);
        perror(arguments[2]);
        return EXIT_FAILURE;
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        return EXIT_FAILURE;
    FILE *report = fopen(arguments[1], "w");
    if (!report)
        return EXIT_FAILURE;
    fprintf(report, "%f %ld\n", seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss);
    fclose(report);
    if (WIFSIGNALED(status))
        printf("ended by signal %d\n", WTERMSIG(status));
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Preloaded into the server, this kills it just before its Nth change to a folder, or start of a program.
 * It counts from when the file that KILLER_FILE names holds N. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

static const char *file;
static atomic_int steps;

__attribute__((constructor)) static void spare_children(void) {
    file = getenv("KILLER_FILE");
    unsetenv("LD_PRELOAD");
}

static void step(void) {
    int last = 0;
    FILE *armed = fopen(file, "r");
    if (!armed) return;
    if (fscanf(armed, "%d", &last) == 1 && ++steps == last) raise(SIGKILL);
    fclose(armed);
}

#define COUNT(name, parameters, arguments) \
    int name parameters { \
        step(); \
        return ((int(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
    }

COUNT(rename, (const char *from, const char *to), (from, to))
COUNT(unlink, (const char *path), (path))
COUNT(unlinkat, (int folder, const char *path, int flags), (folder, path, flags))
COUNT(rmdir, (const char *path), (path))
COUNT(mkdir, (const char *path, mode_t mode), (path, mode))
COUNT(chmod, (const char *path, mode_t mode), (path, mode))
COUNT(posix_spawnp,
      (pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *options,
       char *const arguments[], char *const variables[]),
      (pid, name, actions, options, arguments, variables))

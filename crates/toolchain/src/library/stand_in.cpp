// The body of each stand-in library. Its builder defines LIBRARY, SONAME, LOADER and the names of
// the two variables, and appends a FUNCTION line for each function in the library's headers.
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

[[noreturn]] static void stop(const char *function) {
  fflush(nullptr);
  dprintf(STDERR_FILENO, "wavelift: the program stops at its call of %s, since " LIBRARY " is compile-only here\n", function);
  if (const char *log = getenv(LOG_VARIABLE)) dprintf(open(log, O_WRONLY | O_APPEND), SONAME " %s\n", function);
  _exit(EX_UNAVAILABLE);
}

#define FUNCTION(name) extern "C" void name() { stop(#name); }

// Defined by every stand-in, but in the global scope only through those that the program started with.
extern "C" void wavelift_stand_in() {}

static bool is_installed(const char *folders) {
  for (const char *folder = folders; *folder;) {
    char path[PATH_MAX];
    int length = strcspn(folder, ":");
    snprintf(path, sizeof path, "%.*s/" SONAME, length, folder);
    if (access(path, R_OK) == 0) return true;
    folder += length + (folder[length] == ':');
  }
  return false;
}

// The real library needs a newer C library than the machine may have, and a process has only one.
// So before the program's own code runs, it starts again under that C library's loader.
__attribute__((constructor)) static void hand_over(int argc, char **argv) {
  const char *folders = getenv(PATH_VARIABLE), *inherited = getenv("LD_LIBRARY_PATH");
  char program[PATH_MAX] = {}, *loader, *search;
  if (!folders || !is_installed(folders) || !dlsym(dlopen(nullptr, RTLD_LAZY), "wavelift_stand_in")) return;
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 || strstr(program, "/" LOADER)) return;
  if (asprintf(&loader, "%.*s/" LOADER, (int)strcspn(folders, ":"), folders) < 0) return;
  if (asprintf(&search, "%s%s%s", folders, inherited ? ":" : "", inherited ? inherited : "") < 0) return;

  const char *first[] = {loader, "--library-path", search, "--argv0", argv[0], program};
  char **arguments = (char **)malloc(sizeof first + argc * sizeof *argv);
  if (!arguments) return;
  memcpy(arguments, first, sizeof first);
  memcpy((char *)arguments + sizeof first, argv + 1, argc * sizeof *argv);
  execv(loader, arguments);
  perror(loader);
  _exit(EX_OSERR);
}


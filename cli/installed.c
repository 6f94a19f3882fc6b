#include "cli/installed.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/common.h"

// A folder of results may well be named after its model.
static bool is_file(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

char *installed_file(const char *name, const char *extension) {
  if (strchr(name, '/') || is_file(name)) return NULL;
  // Relative to the program, so that the installed tree can be moved.
  char *program = realpath("/proc/self/exe", NULL);
  if (!program) return NULL;
  char *path = formatted("%.*s../share/voxlace/models/%s%s", (int)(file_name(program) - program),
                         program, name, extension);
  char *found = realpath(path, NULL);
  free(path);
  free(program);
  return found;
}

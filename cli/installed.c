#include "cli/installed.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/common.h"

// A folder of results may well be named after its model.
static bool is_path(const char *name) {
  struct stat status;
  return strchr(name, '/') || (stat(name, &status) == 0 && !S_ISDIR(status.st_mode));
}

// Relative to the program, so that the installed tree can be moved.
static char *find_installed(const char *name, const char *extension) {
  char *program = realpath("/proc/self/exe", NULL);
  if (!program) return NULL;
  char *path = formatted("%.*s../share/voxlace/models/%s%s", (int)(file_name(program) - program),
                         program, name, extension);
  char *found = realpath(path, NULL);
  free(path);
  free(program);
  return found;
}

char *installed_file(const char *name, const char *extension) {
  return is_path(name) ? NULL : find_installed(name, extension);
}

static int is_description(const struct dirent *entry) { return ends_with(entry->d_name, ".json"); }

bool check_model_path(const char *name) {
  if (is_path(name) || strchr(name, '.')) return true;
  char *folder = find_installed("", "");
  struct dirent **entries = NULL;
  const int count = folder ? scandir(folder, &entries, is_description, alphasort) : 0;
  char *names = formatted("%s", count > 0 ? "" : " none");
  for (int i = 0; i < count; i++) {
    const char *file = entries[i]->d_name;
    char *longer = formatted("%s %.*s", names, (int)(strrchr(file, '.') - file), file);
    free(names);
    free(entries[i]);
    names = longer;
  }
  complain("there is no file or model \"%s\"; installed models:%s", name, names);
  free(names);
  free((void *)entries);
  free(folder);
  return false;
}

// The models that are installed with the program.
#ifndef VOXLACE_CLI_INSTALLED_H
#define VOXLACE_CLI_INSTALLED_H

#include <stdbool.h>

// The path of the installed file `name` + `extension`, to release with free(). NULL if there is
// none, or if `name` is a path: it has a slash, or a file of that name is here.
char *installed_file(const char *name, const char *extension);

// For a model that is not installed: complains if `name` does not look like a file's either.
bool check_model_path(const char *name);

#endif

#include "cli/destinations.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
  option id;
  const char *flag;
  const char *extension;
} kinds[RESULT_KINDS] = {
    [RESULT_TENSORS] = {OPTION_OUTPUT, "-o", ".safetensors"},
    [RESULT_PICTURE] = {OPTION_PNG, "--png", ".png"},
};

// A file that the run reads or writes.
typedef struct claim {
  char *identity;
  const char *path;
  const char *result_of;  // The scan, or NULL for an input.
} claim;

static bool is_folder(const char *path) {
  struct stat facts;
  return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

const char *points_extension(const char *path) {
  return ends_with(path, ".ply") ? ".ply" : ends_with(path, ".npy") ? ".npy" : NULL;
}

static char *path_for(const char *target, const char *extension, const char *scan, bool many) {
  const bool has_slash = ends_with(target, "/");
  const bool folder = has_slash || is_folder(target) || (many && !ends_with(target, extension));
  if (!folder && !many) return formatted("%s", target);
  const char *name = file_name(scan);
  const char *dot = strrchr(name, '.');
  const int stem = (int)(dot ? (size_t)(dot - name) : strlen(name));
  if (folder) return formatted("%s%s%.*s%s", target, has_slash ? "" : "/", stem, name, extension);
  const int front = (int)(strlen(target) - strlen(extension));
  return formatted("%.*s.%.*s%s", front, target, stem, name, target + front);
}

// The same text for every spelling of one file, whether or not that exists yet: the inode of the
// longest part of the path that exists, and the rest.
static char *identity_of(const char *path) {
  char *known = formatted("%s%s", path[0] == '/' ? "/." : "./", path);
  char *whole = formatted("%s", known);
  struct stat facts = {0};
  while (stat(known, &facts) != 0 && strchr(known, '/')) *strrchr(known, '/') = '\0';
  char *identity = formatted("%ju:%ju%s", (uintmax_t)facts.st_dev, (uintmax_t)facts.st_ino,
                             whole + strlen(known));
  free(known);
  free(whole);
  return identity;
}

// By identity, and then inputs first.
static int compare_claims(const void *left, const void *right) {
  const claim *a = left;
  const claim *b = right;
  const int order = strcmp(a->identity, b->identity);
  return order ? order : !b->result_of - !a->result_of;
}

static bool check_neighbours(const claim *first, const claim *second) {
  if (!second->result_of || strcmp(first->identity, second->identity) != 0) return true;
  if (!first->result_of) {
    return complain("the result %s would overwrite the input %s", second->path, first->path);
  }
  return complain("the results of %s and %s would both go to %s", first->result_of,
                  second->result_of, second->path);
}

static bool check_claims(const options *given, const destinations *self) {
  claim *claims = allocate(2 + (size_t)self->scan_count * (1 + RESULT_KINDS), sizeof *claims);
  size_t count = 0;
  if (given->text[OPTION_WEIGHTS]) claims[count++].path = given->text[OPTION_WEIGHTS];
  for (int i = 0; i < given->operand_count; i++) claims[count++].path = given->operands[i];
  for (int i = 0; i < self->scan_count; i++) {
    for (int kind = 0; kind < RESULT_KINDS; kind++) {
      const char *path = self->paths[i][kind];
      if (path) claims[count++] = (claim){.path = path, .result_of = given->operands[1 + i]};
    }
  }
  for (size_t i = 0; i < count; i++) claims[i].identity = identity_of(claims[i].path);
  qsort(claims, count, sizeof *claims, compare_claims);
  bool ok = true;
  for (size_t i = 1; ok && i < count; i++) ok = check_neighbours(&claims[i - 1], &claims[i]);
  for (size_t i = 0; i < count; i++) free(claims[i].identity);
  free(claims);
  return ok;
}

// `-o *.bin` is an easy slip, and would overwrite a scan that is then no input.
static bool check_target(const char *flag, const char *target, const char *extension) {
  if (!*target) return complain("%s needs a path", flag);
  static const char *const inputs[] = {".bin", ".npy", ".ply", ".pcd", ".las", ".laz",
                                       ".xyz", ".csv", ".txt", ".pts", ".json"};
  for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
    if (!ends_with(target, inputs[i]) || strcmp(extension, inputs[i]) == 0) continue;
    if (strcmp(flag, "-o") != 0)
      return complain("%s writes %s files, not %s", flag, extension, target);
    if (points_extension(target)) return complain("-o %s needs --per-point", target);
    return complain("-o writes .safetensors files, or .ply and .npy with --per-point, not %s",
                    target);
  }
  return true;
}

// `-o *.safetensors` is the same slip, and would overwrite a checkpoint; so is `-o *.ply`.
static bool check_replaceable(const vlx_context *context, const char *path) {
  if (is_folder(path)) return complain("the result %s is a folder", path);
  struct stat facts;
  if (points_extension(path) && stat(path, &facts) == 0 && facts.st_size > 0 &&
      !vlx_columns_wrote(path)) {
    return complain("%s holds points that are no result; it will not be overwritten", path);
  }
  vlx_tensor_file *file = NULL;
  const bool foreign = vlx_tensor_file_open(context, path, &file) == VLX_OK &&
                       !vlx_tensor_file_metadata(file, RESULT_VERSION_KEY);
  vlx_tensor_file_close(file);
  return !foreign ||
         complain("%s holds tensors that are no result; it will not be overwritten", path);
}

static bool make_folders_of(char *path) {
  bool ok = true;
  for (char *slash = strchr(path + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (!is_folder(path) && mkdir(path, ACCESSPERMS) != 0) {
      ok = complain("cannot make the folder %s: %s", path, strerror(errno));
    }
    *slash = '/';
  }
  return ok;
}

bool destinations_plan(const options *given, const vlx_context *context, destinations *self) {
  self->scan_count = given->operand_count - 1;
  self->paths = allocate(self->scan_count, sizeof *self->paths);
  for (int kind = 0; kind < RESULT_KINDS; kind++) {
    const char *target = given->text[kinds[kind].id];
    if (!target) continue;
    const bool points = kind == RESULT_TENSORS && given->text[OPTION_PER_POINT] &&
                        !is_folder(target) && points_extension(target);
    const char *extension = points ? points_extension(target) : kinds[kind].extension;
    if (!check_target(kinds[kind].flag, target, extension)) return false;
    for (int i = 0; i < self->scan_count; i++) {
      self->paths[i][kind] =
          path_for(target, extension, given->operands[1 + i], self->scan_count > 1);
    }
  }
  if (!check_claims(given, self)) return false;
  for (int kind = 0; kind < RESULT_KINDS; kind++) {
    if (self->paths[0][kind] && !make_folders_of(self->paths[0][kind])) return false;
  }
  // Again, since a path such as new/../weights leads somewhere only now.
  bool ok = check_claims(given, self);
  for (int i = 0; ok && i < self->scan_count * RESULT_KINDS; i++) {
    const char *path = self->paths[i / RESULT_KINDS][i % RESULT_KINDS];
    ok = !path || check_replaceable(context, path);
  }
  return ok;
}

void destinations_release(destinations *self) {
  for (int i = 0; i < self->scan_count; i++) {
    for (int kind = 0; kind < RESULT_KINDS; kind++) free(self->paths[i][kind]);
  }
  free(self->paths);
}

#include "io/names.h"

#include <string.h>

#include "core/integer.h"

enum { WORD_BYTES = 64, GROUP_SIZE = 6 };

// A model's "time" is the age of a sweep, so no clock's reading is a synonym of it.
static const char *const groups[][GROUP_SIZE] = {
    {"x", "easting", "east", "positionx", "points0"},
    {"y", "northing", "north", "positiony", "points1"},
    {"z", "elevation", "height", "altitude", "positionz", "points2"},
    {"intensity", "reflectance", "reflectivity", "remission", "i"},
    {"red", "r", "diffusered", "rf"},
    {"green", "g", "diffusegreen", "gf"},
    {"blue", "b", "diffuseblue", "bf"},
    {"nx", "normalx"},
    {"ny", "normaly"},
    {"nz", "normalz"},
    {"label", "classification", "class"},
};

// In lower case whatever the locale, and without punctuation.
static void word_of(const char *name, char word[WORD_BYTES]) {
  size_t length = 0;
  for (; *name && *name != '[' && *name != '(' && length + 1 < WORD_BYTES; name++) {
    if (strchr(" _-.:", *name)) {
      if (length == strlen("scalar") && memcmp(word, "scalar", length) == 0) length = 0;
    } else {
      word[length++] = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
    }
  }
  word[length] = '\0';
}

static int group_of(const char *word) {
  for (size_t group = 0; group < VLX_LENGTH(groups); group++) {
    for (size_t i = 0; i < GROUP_SIZE && groups[group][i]; i++) {
      if (strcmp(word, groups[group][i]) == 0) return (int)group;
    }
  }
  return -1;
}

vlx_match vlx_name_match(const char *wanted, const char *name) {
  if (strcmp(wanted, name) == 0) return VLX_SAME_TEXT;
  char ours[WORD_BYTES];
  char theirs[WORD_BYTES];
  word_of(wanted, ours);
  word_of(name, theirs);
  if (strcmp(ours, theirs) == 0) return VLX_SAME_WORD;
  const int group = group_of(ours);
  return group >= 0 && group == group_of(theirs) ? VLX_SYNONYM : VLX_NO_MATCH;
}

bool vlx_name_is_axis(const char *name) {
  return vlx_name_match("x", name) || vlx_name_match("y", name) || vlx_name_match("z", name);
}

bool vlx_name_is_colour(const char *name) {
  return vlx_name_match("red", name) || vlx_name_match("green", name) ||
         vlx_name_match("blue", name);
}

// Writes a ray-cast street as a KITTI-style .bin file.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "examples/street/street.h"
#include "voxlace/io.h"

int main(int argc, char **argv) {
  const char *seed = argc == 3 ? argv[2] : "0";
  const size_t digits = strspn(seed, "0123456789");
  if (argc < 2 || argc > 3 || argv[1][0] == '-' || digits < 1 || digits > 19 || seed[digits]) {
    fputs("Usage: make_scan OUT.bin [SEED]\n", stderr);
    return 2;
  }
  street_scan *scan = street_cast(strtoull(seed, NULL, 10));
  if (!scan) {
    fputs("make_scan: out of memory\n", stderr);
    return 1;
  }
  const vlx_status status =
      vlx_file_write(argv[1], scan->points, scan->point_count * sizeof scan->points[0]);
  if (status == VLX_OK) {
    fprintf(stderr, "Ray-cast a street with %d cars into %s: %d points (x, y, z, intensity).\n",
            scan->car_count, argv[1], scan->point_count);
  } else {
    fprintf(stderr, "make_scan: %s\n", vlx_last_error());
  }
  free(scan);
  return status != VLX_OK;
}

// Routes as lists of links, and the maps that pruning and unions make.
#ifndef VOXLACE_TESTS_REFERENCE_ROUTES_H
#define VOXLACE_TESTS_REFERENCE_ROUTES_H

#include "tests/reference/maps.h"
#include "tests/reference/matrix.h"

namespace vlxtest::reference {

struct Link {
  int32_t in;
  int32_t out;
  double weight = 1;
};

struct Route {
  int32_t in_rows = 0;
  int32_t out_rows = 0;
  std::vector<Link> links;
};

// As Relate(), but a pooling window of the stride's size covers the stride's cell.
Relation RelatePool(vlx_region region, const Ints &fine_stride);
Route PoolRoute(const Coords &in, const Coords &out, const Relation &relation);
Route IndexRoute(const Ints &index, int32_t in_rows);
Route Between(const Coords &in, const Coords &out);
// Onto Origin(in).
Route GlobalRoute(const Coords &in);
Route PointsRoute(const Coords &in, const Ints &tensor_stride, const Floats &points,
                  vlx_sampling sampling);
Route Reverse(Route route);

Matrix Reduce(const Route &route, vlx_reduction reduction, const Matrix &in);

// Each is ascending.
Coords Origin(const Coords &in);
Coords Prune(const Coords &in, const std::vector<uint8_t> &keep);
Coords TopK(const Coords &in, const Doubles &scores, int32_t k);
Coords Union(const std::vector<Coords> &maps);

}  // namespace vlxtest::reference

#endif

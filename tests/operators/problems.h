// Random calls of every differentiable operator, in one form, so that each property is stated once.
#ifndef VOXLACE_TESTS_OPERATORS_PROBLEMS_H
#define VOXLACE_TESTS_OPERATORS_PROBLEMS_H

#include "tests/operators/calls.h"

namespace vlxtest {

// The shape of an argument or a result.
struct Rows {
  Ints order;  // The rows by ascending coordinate.
  int32_t channels = 1;

  // Gives a coordinate the same values however the rows are numbered.
  Floats Draw(Random &random, float low = -1, float high = 1) const;
  Floats Ascending(const Floats &values) const { return Gather(values, channels, order); }
};

struct Answer {
  Floats out;
  Gradients gradients;
};

struct Problem {
  std::string text;
  std::vector<Rows> shapes;  // Of `arguments`.
  std::vector<Floats> arguments;
  Rows out;
  Floats out_gradient;

  std::function<Doubles(const std::vector<Doubles> &arguments)> reference;
  std::function<Answer(const OperatorFrame &, const Problem &)> library;

  double step = 0x1p-28;  // For finite differences: short enough to miss every kink.
  double tolerance = 1e-5;
  // Where terms cancel, a gradient's error is measured against at least this times the output's.
  double gradient_floor = 0;

  Features Argument(size_t index) const { return {arguments[index], shapes[index].channels}; }
  Answer Solve(const OperatorFrame &frame) const { return library(frame, *this); }
};

struct ProblemSize {
  int32_t rows;           // Of the input map, at most.
  bool shuffled = false;  // Numbers that map's rows differently, and changes nothing else.
};

struct ProblemKind {
  const char *name;
  Problem (*draw)(Random &, ProblemSize);
};

const std::vector<ProblemKind> &ProblemKinds();
std::string KindName(const testing::TestParamInfo<ProblemKind> &info);
inline void PrintTo(const ProblemKind &kind, std::ostream *out) { *out << kind.name; }

testing::AssertionResult Same(const Answer &actual, const Answer &expected);

}  // namespace vlxtest

#endif

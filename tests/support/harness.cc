#include "tests/support/harness.h"

#include <cstdlib>
#include <cstring>
#include <sstream>

namespace vlxtest {
namespace {

std::string StatusName(vlx_status status) {
  static const char *const kErrors[] = {"ARGUMENT",  "MEMORY", "CAPACITY", "RANGE",
                                        "NOT_FOUND", "IO",     "FORMAT",   "UNSUPPORTED"};
  if (status == VLX_OK) return "VLX_OK";
  if (status > VLX_ERROR_UNSUPPORTED) return "status " + std::to_string(status);
  return std::string("VLX_ERROR_") + kErrors[status - 1];
}

std::string Explain(vlx_status status) {
  return StatusName(status) + (status == VLX_OK ? "" : std::string(": ") + vlx_last_error());
}

bool LastErrorHoldsOneOf(const std::string &alternatives) {
  std::istringstream stream(alternatives);
  for (std::string text; std::getline(stream, text, '|');) {
    if (strcasestr(vlx_last_error(), text.c_str())) return true;
  }
  return false;
}

}  // namespace

testing::AssertionResult IsOk(vlx_status status) {
  return testing::AssertionResult(status == VLX_OK) << Explain(status);
}

testing::AssertionResult Fails(vlx_status status, vlx_status expected,
                               std::initializer_list<std::string> texts) {
  if (status != expected) {
    return testing::AssertionFailure()
           << "wanted " << StatusName(expected) << ", got " << Explain(status);
  }
  for (const std::string &text : texts) {
    if (!LastErrorHoldsOneOf(text)) {
      return testing::AssertionFailure() << "no \"" << text << "\" in " << Explain(status);
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Refused(vlx_status status, std::initializer_list<std::string> texts) {
  return Fails(status, status == VLX_ERROR_RANGE ? status : VLX_ERROR_ARGUMENT, texts);
}

Failure::Failure(vlx_status failed) : std::runtime_error(Explain(failed)), status(failed) {}

void Check(vlx_status status) {
  if (status != VLX_OK) throw Failure(status);
}

vlx_status StatusOf(const std::function<void()> &statement) {
  try {
    statement();
  } catch (const Failure &failure) {
    return failure.status;
  }
  return VLX_OK;
}

Context MakeCpuContext() {
  Context context;
  const vlx_context_options options = {1};
  Check(vlx_context_create(&options, context.out()));
  return context;
}

Context MakeContext(const vlx_context_options &options) {
  Context context;
  Check(CreateContext(&options, context.out()));
  return context;
}

Context MakeContext(int32_t threads, vlx_isa isa) {
  vlx_context_options options = {};
  options.threads = threads;
  options.isa = isa;
  return MakeContext(options);
}

std::vector<vlx_isa> SupportedIsas() {
  std::vector<vlx_isa> isas;
  for (const vlx_isa isa : {VLX_ISA_PORTABLE, VLX_ISA_AVX2, VLX_ISA_AVX512, VLX_ISA_NEON}) {
    if (vlx_isa_supported(isa)) isas.push_back(isa);
  }
  return isas;
}

void ForEachSeed(int count, const std::function<void(Random &)> &property) {
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); seed++) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    EXPECT_OK(STATUS_OF(property(random)));
  }
}

std::string TempPath(const std::string &name) { return testing::TempDir() + name; }

}  // namespace vlxtest

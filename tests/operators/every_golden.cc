// Linked with all the golden cases, fails a whole run that left a file of golden/ops unread.
#include <dirent.h>

#include "tests/support/golden.h"

namespace vlxtest {
namespace {

class EveryGoldenIsRead : public testing::Environment {
  void TearDown() override {
    const testing::UnitTest &tests = *testing::UnitTest::GetInstance();
    if (!HaveShared() || tests.test_to_run_count() < tests.total_test_count()) return;
    DIR *folder = opendir(SharedPath("golden/ops").c_str());
    ASSERT_NE(folder, nullptr);
    while (const dirent *entry = readdir(folder)) {
      const std::string file = entry->d_name;
      if (file[0] == '.') continue;
      EXPECT_TRUE(Golden::Opened().count("ops/" + file.substr(0, file.rfind('.'))))
          << "no test reads " << file;
    }
    closedir(folder);
  }
};

[[maybe_unused]] const testing::Environment *const kRegistered =
    testing::AddGlobalTestEnvironment(new EveryGoldenIsRead);

}  // namespace
}  // namespace vlxtest

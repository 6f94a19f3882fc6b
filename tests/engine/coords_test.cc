// Keys and coordinate maps.
#include <map>

#include "tests/engine/scenes.h"

namespace vlxtest {
namespace {

TEST(Key, HoldsWhatItWasMadeOf) {
  const vlx_key key = MakeKey(3, VLX_AXES(2, 4, 8), "pruned");
  EXPECT_EQ(key.dims, 3);
  EXPECT_SAME(Ints(key.tensor_stride, key.tensor_stride + 3), {2, 4, 8});
  EXPECT_STREQ(key.id, "pruned");
  EXPECT_EQ(KeyText(key), "([2, 4, 8], \"pruned\")");

  vlx_key plain;
  ASSERT_OK(vlx_key_make(2, nullptr, nullptr, &plain));
  EXPECT_EQ(KeyText(plain), "([1, 1], \"\")");
}

TEST(Key, TheLongestPrintsWhole) {
  const std::string id(VLX_MAX_ID_LENGTH, 'k');
  std::string strides = "2147483647";
  for (int axis = 1; axis < VLX_MAX_DIMS; axis++) strides += ", 2147483647";
  EXPECT_EQ(KeyText(MakeKey(VLX_MAX_DIMS, VLX_AXES(INT32_MAX), id.c_str())),
            "([" + strides + "], \"" + id + "\")");
}

TEST(Key, OrdersByDimensionsThenStrideThenId) {
  const vlx_key keys[] = {MakeKey(1, VLX_AXES(9), "z"),      MakeKey(2, VLX_AXES(1, 2), "z"),
                          MakeKey(2, VLX_AXES(1, 256), "a"), MakeKey(2, VLX_AXES(2, 1)),
                          MakeKey(2, VLX_AXES(2, 1), "a"),   MakeKey(2, VLX_AXES(2, 1), "b")};
  for (const vlx_key &a : keys) {
    for (const vlx_key &b : keys) {
      const int order = vlx_key_compare(&a, &b);
      EXPECT_TRUE((order < 0) == (&a < &b) && (order > 0) == (&a > &b)) << KeyText(a) << KeyText(b);
    }
  }
}

TEST(Key, BytesPastItsFieldsDoNotCount) {
  const Frame frame;
  const vlx_key key = frame.Insert({1, {0, 5}}, MakeKey(1, {}, "a"));
  vlx_key typed = key;
  typed.tensor_stride[5] = 77;
  typed.id[9] = 'x';
  EXPECT_EQ(vlx_key_compare(&key, &typed), 0);
  EXPECT_SAME(frame.ReadCoords(typed).values, {0, 5});
}

TEST(Manager, ATakenKeyGetsTheSameFreshIdsInEveryFrame) {
  const Frame frame;
  for (int repeat = 0; repeat < 2; repeat++) {
    vlx_manager_reset(frame.manager());
    const vlx_key first = frame.Insert({1, {0, 1}}, MakeKey(1, {}, "scan"));
    frame.Insert({1, {0, 2}}, MakeKey(1, {}, "scan#2"));
    const vlx_key second = frame.Insert({1, {0, 3}}, first);
    const vlx_key third = frame.Insert({1, {0, 4}}, first);
    EXPECT_STREQ(first.id, "scan");
    EXPECT_STREQ(second.id, "scan#1");
    EXPECT_STREQ(third.id, "scan#3");
    EXPECT_STREQ(frame.Insert({1, {0, 6}}, MakeKey(1, VLX_AXES(2), "scan")).id, "scan");
    EXPECT_SAME(frame.ReadCoords(first).values, {0, 1});
    EXPECT_SAME(frame.ReadCoords(second).values, {0, 3});
  }
}

TEST(Manager, HoldsManyMaps) {
  const Frame frame;
  const int32_t count = Scaled(400, 40);
  std::vector<vlx_key> keys(count);
  for (int32_t i = 0; i < count; i++)
    keys[i] = frame.Stride(frame.Insert({1, {0, i}}), VLX_AXES(2));
  for (int32_t i = 0; i < count; i++) ASSERT_SAME(frame.ReadCoords(keys[i]).values, {0, i / 2 * 2});
}

TEST(Manager, ResetForgetsMapsAndCaches) {
  const Frame frame;
  const vlx_region region = Region(VLX_RULE_MINKOWSKI, {3});
  vlx_key key = frame.Insert({1, {0, 0, 0, 1}});
  const vlx_key coarse = frame.Stride(key, VLX_AXES(2));
  EXPECT_EQ(Describe(frame.KernelMap(key, key, region)).pairs, 4);

  vlx_manager_reset(frame.manager());
  EXPECT_FAILS(STATUS_OF(frame.Describe(key)), VLX_ERROR_NOT_FOUND, KeyText(key));
  EXPECT_FAILS(STATUS_OF(frame.Describe(coarse)), VLX_ERROR_NOT_FOUND, KeyText(coarse));

  key = frame.Insert({1, {0, 5, 0, 9}});
  bool created = false;
  EXPECT_SAME(frame.ReadCoords(frame.Stride(key, VLX_AXES(2), &created)).values, {0, 4, 0, 8});
  EXPECT_TRUE(created);
  EXPECT_EQ(Describe(frame.KernelMap(key, key, region)).pairs, 2);
}

TEST(Stride, IsCachedAndRemembersItsParent) {
  const Frame frame;
  const vlx_key fine = frame.Insert({2, {0, 3, 3, 0, -1, 2}});
  bool created = false;
  const vlx_key coarse = frame.Stride(fine, VLX_AXES(2), &created);
  EXPECT_TRUE(created);
  EXPECT_EQ(KeyText(frame.Stride(fine, VLX_AXES(2, 2), &created)), KeyText(coarse));
  EXPECT_FALSE(created);
  EXPECT_EQ(KeyText(frame.Stride(fine, VLX_AXES(1), &created)), KeyText(fine));
  EXPECT_FALSE(created);

  EXPECT_FALSE(frame.Describe(fine).has_parent);
  EXPECT_TRUE(frame.Describe(coarse).has_parent);
  EXPECT_EQ(KeyText(frame.Describe(coarse).parent), KeyText(fine));

  vlx_key key = fine;
  ASSERT_OK(vlx_map_stride(frame.manager(), &key, VLX_AXES(2, 3), &key, nullptr));
  EXPECT_SAME(frame.ReadCoords(key).values, {0, -2, 0, 0, 2, 3});
}

TEST(Stride, DoesNotMistakeAnotherMapOfThatStrideForItsResult) {
  const Frame frame;
  const vlx_key other = frame.Insert({1, {0, 100}}, MakeKey(1, VLX_AXES(2)));
  const vlx_key coarse = frame.Stride(frame.Insert({1, {0, 7}}), VLX_AXES(2));
  EXPECT_SAME(frame.ReadCoords(coarse).values, {0, 6});
  EXPECT_SAME(frame.ReadCoords(other).values, {0, 100});
}

TEST(Stride, WorksUnderTheLongestId) {
  const Frame frame;
  const std::string id(VLX_MAX_ID_LENGTH, 'k');
  const vlx_key fine = frame.Insert({1, {0, 7}}, MakeKey(1, {}, id.c_str()));
  const vlx_key twice = frame.Stride(frame.Stride(fine, VLX_AXES(2)), VLX_AXES(3));
  EXPECT_SAME(frame.ReadCoords(twice).values, {0, 6});
  EXPECT_SAME(frame.ReadCoords(frame.Stride(fine, VLX_AXES(6))).values, {0, 6});
}

// Every way to read a map agrees with `expected`.
void CheckReads(Random &random, const Frame &frame, const vlx_key &key, const Coords &expected) {
  ASSERT_SAME(frame.ReadCoords(key).values, expected.values);

  Coords queries = expected;
  for (int32_t &value : queries.values) {
    if (random.OneIn(2 * queries.width())) value ^= random.OneIn(2) ? 1 : 1U << random.Int(0, 31);
  }
  queries.values.insert(queries.values.end(), queries.width(), 0);
  ASSERT_SAME(frame.Find(key, queries), reference::Find(expected, queries));

  std::map<int32_t, Ints> batches;
  for (int32_t row = 0; row < expected.rows(); row++) batches[*expected.row(row)].push_back(row);
  EXPECT_EQ(frame.Describe(key).batch_count, batches.empty() ? 0 : batches.rbegin()->first + 1);
  batches.insert({2, {}});
  for (const auto &[batch, rows] : batches) ASSERT_SAME(frame.BatchRows(key, batch), rows);
}

void CheckMap(Random &random, int32_t dims, int32_t rows) {
  const Spread spread = random.Pick({Spread::kCompact, Spread::kWide, Spread::kFarFlung});
  Ints step = random.OneIn(2) ? Ints(dims, 1) : RandomInts(random, dims, {1, 2, 3, 8});
  const Coords input = RandomCoords(random, rows, step, spread);
  const Frame frame(random.Int(1, 5));
  SCOPED_TRACE(Text({input, {}, step}));

  const Inserted inserted = frame.InsertAndMap(input, MakeKey(dims, Axes(step)));
  std::optional<Coords> expected = reference::Unique(input);
  const Ints inverse_map = reference::Find(*expected, input);
  Ints unique_map(expected->rows());
  for (int32_t row = rows - 1; row >= 0; row--) unique_map[inverse_map[row]] = row;
  ASSERT_SAME(inserted.inverse_map, inverse_map);
  ASSERT_SAME(inserted.unique_map, unique_map);
  CheckReads(random, frame, inserted.key, *expected);

  vlx_key key = inserted.key;
  for (int level = 0; level < 2; level++) {
    Ints stride = random.OneIn(2) ? Ints(dims, 2) : RandomInts(random, dims, {1, 2, 3, 4, 7});
    if (stride == Ints(dims, 1)) stride[0] = 2;
    SCOPED_TRACE("stride " + KeyText(MakeKey(dims, Axes(stride))));
    for (int32_t axis = 0; axis < dims; axis++) step[axis] *= stride[axis];
    expected = reference::Stride(*expected, step);
    if (!expected) {
      EXPECT_FAILS(STATUS_OF(frame.Stride(key, Axes(stride))), VLX_ERROR_RANGE, "int32");
      return;
    }
    key = frame.Stride(key, Axes(stride));
    ASSERT_SAME(Ints(key.tensor_stride, key.tensor_stride + dims), step);
    CheckReads(random, frame, key, *expected);
  }
}

// The limit lies above the back ends, and an emulated device takes minutes to reach it.
TEST(Manager, PastTheLimitOfMapsSaysToReset) {
  const Context context = MakeCpuContext();
  Manager manager;
  ASSERT_OK(vlx_manager_create(context, nullptr, manager.out()));
  const auto insert = [&](int32_t count) {
    for (int32_t i = 0; i < count; i++) {
      vlx_key key = MakeKey(1);
      Check(vlx_insert_and_map(manager, &key, nullptr, 0, nullptr));
    }
  };
  ASSERT_OK(STATUS_OF(insert(VLX_MAX_MAPS)));
  EXPECT_FAILS(STATUS_OF(insert(VLX_MAX_MAPS)), VLX_ERROR_RANGE, "4096", "reset");
  vlx_manager_reset(manager);
  EXPECT_EQ(STATUS_OF(insert(1)), VLX_OK);
}

TEST(MapProperty, SmallMapsMatchTheOracle) {
  ForEachSeed(Scaled(600, 100), [](Random &random) {
    const int32_t dims = random.Int(1, VLX_MAX_DIMS);
    CheckMap(random, dims, random.Int(0, random.Pick({3, 70, 700})));
  });
}

TEST(MapProperty, LargeMapsMatchTheOracle) {
  ForEachSeed(Scaled(12, 2), [](Random &random) {
    const int32_t dims = random.Pick({1, 2, 3, 3, 3, 4, 8});
    CheckMap(random, dims, random.Int(4000, Scaled(100000, 20000)));
  });
}

}  // namespace
}  // namespace vlxtest

// An array in the memory that operators read and write.
#ifndef VOXLACE_TESTS_SUPPORT_DEVICE_ARRAY_H
#define VOXLACE_TESTS_SUPPORT_DEVICE_ARRAY_H

#include <vector>

#include "tests/support/backend.h"

namespace vlxtest {

// What an output holds wherever an operator has not written.
constexpr int kUnwritten = -123456;

template <typename T>
std::vector<T> Download(const T *device, size_t count) {
  std::vector<T> values(count);
  CopyToHost(values.data(), device, count * sizeof(T));
  return values;
}

template <typename T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T> &values)
      : size_(values.size()), data_(static_cast<T *>(DeviceAllocate(size_ * sizeof(T)))) {
    CopyToDevice(data_, values.data(), size_ * sizeof(T));
  }
  explicit DeviceArray(size_t size)
      : DeviceArray(std::vector<T>(size, static_cast<T>(kUnwritten))) {}
  DeviceArray(const DeviceArray &) = delete;
  DeviceArray &operator=(const DeviceArray &) = delete;
  ~DeviceArray() { DeviceRelease(data_, size_ * sizeof(T)); }

  T *data() const { return data_; }
  size_t size() const { return size_; }
  std::vector<T> Read() const { return Download(data_, size_); }

 private:
  size_t size_;
  T *data_;
};

}  // namespace vlxtest

#endif

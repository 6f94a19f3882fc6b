// Owners of the library's objects.
#ifndef VOXLACE_TESTS_SUPPORT_HANDLES_H
#define VOXLACE_TESTS_SUPPORT_HANDLES_H

#include <utility>

#include "voxlace/voxlace.h"

namespace vlxtest {

// Converts to the plain pointer: `vlx_manager_create(context, nullptr, manager.out())`.
template <typename T, void (*Destroy)(T *)>
class Handle {
 public:
  Handle() = default;
  Handle(Handle &&other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Handle &operator=(Handle &&other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Handle() { reset(); }

  operator T *() const { return object_; }  // NOLINT(google-explicit-constructor)
  T *get() const { return object_; }
  void reset() { Destroy(std::exchange(object_, nullptr)); }
  T **out() {
    reset();
    return &object_;
  }

 private:
  T *object_ = nullptr;
};

using Context = Handle<vlx_context, vlx_context_destroy>;
using Manager = Handle<vlx_manager, vlx_manager_destroy>;
using Conv = Handle<vlx_conv, vlx_conv_destroy>;
using TensorFile = Handle<vlx_tensor_file, vlx_tensor_file_close>;
using Cloud = Handle<vlx_cloud, vlx_cloud_destroy>;
using Builder = Handle<vlx_builder, vlx_builder_destroy>;
using Model = Handle<vlx_model, vlx_model_destroy>;
using Runner = Handle<vlx_runner, vlx_runner_destroy>;
using Trainer = Handle<vlx_trainer, vlx_trainer_destroy>;

}  // namespace vlxtest

#endif

#include <cmath>
#include <map>
#include <vector>

#include "tests/fallback/toy.h"

namespace vlxtest {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr)
const void *const kState = reinterpret_cast<const void *>(uintptr_t{64});

using Cell = std::vector<int64_t>;

Toy &ToyOf(const vlx_context *context) { return *static_cast<Toy *>(vlx_backend_user(context)); }

vlx_status Admit(Toy &toy, const char *name, int32_t size,
                 std::initializer_list<const void *> states = {}) {
  for (const void *state : states) {
    if (state && state != kState) {
      return vlx_backend_fail(VLX_ERROR_ARGUMENT, "%s was given a state that is not its own", name);
    }
  }
  if (toy.accepts && !toy.accepts(name, size)) return vlx_backend_decline("a size of %d", size);
  toy.calls++;
  return VLX_OK;
}

// Returns what the host can write, or NULL with `status` set.
int32_t *Keep(const vlx_queue *queue, size_t count, const int32_t **device, vlx_status *status) {
  void *block = nullptr;
  *status = vlx_backend_take(queue, count, sizeof(int32_t), VLX_BLOCK_KEPT, &block);
  *device = static_cast<int32_t *>(block);
  return ToyOf(queue->context).Reach(static_cast<int32_t *>(block));
}

bool IsValid(const int32_t *coord, const int32_t *shape, const vlx_coord_set &set) {
  bool valid = coord[0] >= 0 && coord[0] < INT32_MAX;
  for (int32_t axis = 0; axis < set.dims; axis++) {
    const int32_t value = coord[1 + axis];
    valid &= value % set.unit[axis] == 0 && (!shape || (value >= 0 && value < shape[axis]));
  }
  return valid;
}

vlx_status Insert(const vlx_queue *queue, const int32_t *coords, vlx_count rows,
                  const int32_t *shape, int32_t *unique, int32_t *inverse, vlx_coord_set *set) {
  Toy &toy = ToyOf(queue->context);
  if (const vlx_status status = Admit(toy, "insert", rows.capacity)) return status;
  std::map<Cell, int32_t> numbers;
  std::vector<int32_t> firsts;
  std::vector<int32_t> number_of_row;
  for (int32_t row = 0; row < rows.capacity; row++) {
    const int32_t *coord = toy.Reach(coords) + size_t{1} * row * (1 + set->dims);
    if (!IsValid(coord, shape, *set)) return vlx_backend_decline("the CPU can word this fault");
    const auto [entry, added] = numbers.emplace(Cell(coord, coord + 1 + set->dims), numbers.size());
    if (added) firsts.push_back(row);
    number_of_row.push_back(entry->second);
  }
  const size_t count = numbers.size();
  vlx_status status = VLX_OK;
  int32_t *cells = Keep(queue, count * (1 + set->dims), &set->cells, &status);
  int32_t *caller_rows = Keep(queue, count, &set->caller_rows, &status);
  if (status != VLX_OK) return status;
  for (const auto &[coord, number] : numbers) {
    for (int32_t i = 0; i <= set->dims; i++) {
      cells[i * count] = static_cast<int32_t>(coord[i] / (i ? set->unit[i - 1] : 1));
    }
    cells++;
    *caller_rows++ = number;
  }
  if (unique) std::copy(firsts.begin(), firsts.end(), toy.Reach(unique));
  if (inverse) std::copy(number_of_row.begin(), number_of_row.end(), toy.Reach(inverse));
  set->rows = {static_cast<int32_t>(count)};
  set->state = kState;
  return VLX_OK;
}

Cell Scaled(const Toy &toy, const vlx_coord_set &set, int32_t row, const int64_t *scales) {
  const int32_t *cells = toy.Reach(set.cells) + row;
  Cell cell = {cells[0]};
  for (int32_t axis = 0; axis < set.dims; axis++) {
    cell.push_back(cells[size_t{1} * (1 + axis) * set.rows.capacity] * scales[axis]);
  }
  return cell;
}

vlx_status Join(const vlx_queue *queue, const vlx_coord_set *fine, const vlx_coord_set *coarse,
                const vlx_relation *relation, vlx_pairing *pairing) {
  Toy &toy = ToyOf(queue->context);
  const size_t rows = coarse->rows.capacity;
  vlx_status status = Admit(toy, "join", coarse->rows.capacity, {fine->state, coarse->state});
  if (status != VLX_OK) return status;
  int32_t *table = Keep(queue, relation->taps * rows, &pairing->table, &status);
  if (status != VLX_OK) return status;
  std::map<Cell, int32_t> fine_rows;
  for (int32_t row = 0; row < fine->rows.capacity; row++) {
    fine_rows[Scaled(toy, *fine, row, relation->fine_scale)] = row;
  }
  for (int32_t row = 0; row < coarse->rows.capacity; row++) {
    const Cell centre = Scaled(toy, *coarse, row, relation->coarse_scale);
    Cell cell = centre;
    for (int32_t tap = 0; tap < relation->taps; tap++) {
      for (int32_t axis = 0; axis < fine->dims; axis++) {
        cell[1 + axis] = centre[1 + axis] + relation->offsets[tap * fine->dims + axis];
      }
      const auto found = fine_rows.find(cell);
      table[tap * rows + row] = found == fine_rows.end() ? -1 : found->second;
    }
  }
  pairing->state = kState;
  return VLX_OK;
}

// As [tap][input][output].
vlx_status Pack(const vlx_context *context, const vlx_weight_view *view, void **packed) {
  Toy &toy = ToyOf(context);
  if (const vlx_status status = Admit(toy, "pack", view->out_channels)) return status;
  std::vector<float> weights;
  for (int32_t tap = 0; tap < view->taps; tap++) {
    for (int32_t i = 0; i < view->in_channels; i++) {
      for (int32_t o = 0; o < view->out_channels; o++) {
        weights.push_back(
            view->data[view->tap_starts[tap] + i * view->in_step + o * view->out_step]);
      }
    }
  }
  return toy.table.upload(context, weights.data(), weights.size() * sizeof(float), packed);
}

float *Row(const Toy &toy, const vlx_rows &device, int32_t row) {
  const vlx_rows rows = {toy.Reach(device.data), device.channels, device.pitch,
                         toy.Reach(device.order)};
  return vlx_row_at(&rows, row);
}

// `values` is NULL for zeros.
void Finish(const Toy &toy, const float *values, const vlx_epilogue &epilogue, const vlx_rows &out,
            int32_t row) {
  const float *scale = toy.Reach(epilogue.scale);
  const float *shift = toy.Reach(epilogue.shift);
  const float *residual = epilogue.residual.data ? Row(toy, epilogue.residual, row) : nullptr;
  float *to = Row(toy, out, row);
  for (int32_t c = 0; c < out.channels; c++) {
    float value = values ? values[c] : 0;
    if (scale) value = std::fma(value, scale[c], shift[c]);
    if (epilogue.residual.data) value += residual ? residual[c] : 0;
    to[c] = epilogue.activation == VLX_RELU && value < 0 ? 0 : value;
  }
}

vlx_status Convolve(const vlx_queue *queue, const vlx_pairing *pairing, const void *packed,
                    const vlx_rows *in, const vlx_epilogue *epilogue, const vlx_rows *out) {
  Toy &toy = ToyOf(queue->context);
  const int32_t rows = pairing->out_rows.capacity;
  if (const vlx_status status = Admit(toy, "convolve", rows, {pairing->state})) return status;
  const size_t width = out->channels;
  for (int32_t row = 0; row < rows; row++) {
    std::vector<float> sums(width);
    for (size_t tap = 0; tap < static_cast<size_t>(pairing->taps); tap++) {
      const int32_t source = toy.Reach(pairing->table)[tap * rows + row];
      if (source < 0) continue;
      const float *from = Row(toy, *in, source);
      const float *weights =
          static_cast<const float *>(toy.Reach(packed)) + tap * in->channels * width;
      for (int32_t i = 0; i < in->channels; i++) {
        for (float &sum : sums) sum = std::fma(from[i], *weights++, sum);
      }
    }
    Finish(toy, sums.data(), *epilogue, *out, row);
  }
  return VLX_OK;
}

vlx_status Transform(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                     const vlx_epilogue *epilogue, const vlx_rows *out) {
  Toy &toy = ToyOf(queue->context);
  if (const vlx_status status = Admit(toy, "transform", rows.capacity)) return status;
  for (int32_t row = 0; row < rows.capacity; row++) {
    Finish(toy, Row(toy, *in, row), *epilogue, *out, row);
  }
  return VLX_OK;
}

}  // namespace

void AddOperators(Toy &toy) {
  toy.coords.insert = Insert;
  toy.kernel_maps.join = Join;
  toy.features.pack = Pack;
  toy.features.convolve = Convolve;
  toy.features.transform = Transform;
  toy.table.coords = &toy.coords;
  toy.table.kernel_maps = &toy.kernel_maps;
  toy.table.features = &toy.features;
}

}  // namespace vlxtest

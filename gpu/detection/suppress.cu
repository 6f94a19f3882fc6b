// Hard NMS, in rounds of 1024 candidates. The whole device compares a round with itself and with
// the boxes kept before it; one block then decides the round. Only the pairs within a round are
// stored, as bits, so the memory does not grow with the boxes.
#include "gpu/detection/selection.cuh"
#include "gpu/detection/tile.cuh"

enum {
  ROUND = 1024,
  ROUND_WORDS = ROUND / 32,
  TILE_WORDS = VLX_TILE_ROWS / 32,
  MOST_KEPT_LAYERS = 64,  // With a round's 32 tiles of columns, enough blocks for any device.
};

struct nms_round {
  int32_t first;
  int32_t size;  // Whole warps.
  // [size / 32][size]: bit b of word (w, j) is set if the round's candidate 32 w + b comes before
  // its candidate j and, if kept, would suppress it. Words past j's own are not written.
  uint32_t *threats;
};

// The grid's layers are tiles of rows: first those within the round, then those of the kept boxes.
static __global__ void compare_round(const __grid_constant__ vlx_gpu_selection self,
                                     nms_round round) {
  __shared__ vlx_tile tile;
  __shared__ uint32_t words[TILE_WORDS][VLX_TILE_COLUMNS];
  const int32_t thread = threadIdx.x;
  const vlx_selection_counts counts = *self.counts;
  const int32_t first_column = round.first + blockIdx.x * VLX_TILE_COLUMNS;
  const int32_t columns = VLX_MIN(counts.candidates - first_column, (int32_t)VLX_TILE_COLUMNS);
  const int32_t inner_layers = (int32_t)vlx_ceil_div(round.size, VLX_TILE_ROWS);
  const bool inner = (int32_t)blockIdx.y < inner_layers;
  // Rows are candidates in an inner tile, and otherwise places in the output.
  const int32_t begin = inner ? round.first + blockIdx.y * VLX_TILE_ROWS
                              : (blockIdx.y - inner_layers) * VLX_TILE_ROWS;
  const int32_t end = inner ? VLX_MIN(begin + VLX_TILE_ROWS, first_column + columns) : counts.kept;
  const int32_t step = (inner ? 1 : gridDim.y - inner_layers) * VLX_TILE_ROWS;
  const bool full = counts.kept == self.most_kept;
  if (columns <= 0 || begin >= end || (full && (inner || !self.grouped))) return;

  if (thread < VLX_TILE_COLUMNS) {
    const int32_t rank = first_column + VLX_MIN(thread, columns - 1);
    tile.shapes[thread] = self.shapes[rank];
    tile.reaches[thread] = self.reaches[rank];
  }
  words[thread / 32][thread % 32] = 0;
  for (int32_t first_row = begin; first_row < end; first_row += step) {
    const int32_t own_row = VLX_MIN(first_row + thread, end - 1);
    const int32_t own_rank = inner ? own_row : self.kept[own_row];
    const uint32_t later = vlx_low_bits(columns) & ~vlx_low_bits(own_rank + 1 - first_column);
    vlx_tile_list_pairs(&tile, &self.reaches[own_rank], first_row + thread < end ? later : 0);
    for (int32_t i = thread; i < tile.pair_count; i += VLX_TILE_ROWS) {
      const int32_t row = tile.pairs[i] / VLX_TILE_COLUMNS;
      const int32_t column = tile.pairs[i] % VLX_TILE_COLUMNS;
      const int32_t rank = inner ? first_row + row : self.kept[first_row + row];
      const float measure =
          (float)vlx_measure(self.options.kind, false, &self.shapes[rank], &tile.shapes[column]);
      if (!vlx_selection_acts(self, rank, first_column + column, measure)) continue;
      if (inner) {
        atomicOr(&words[row / 32][column], 1U << row % 32);
      } else {
        atomicMin(&self.groups[first_column + column], first_row + row);
      }
    }
  }
  if (!inner) return;
  __syncthreads();
  const uint32_t word = blockIdx.y * TILE_WORDS + thread / 32;
  if (word <= blockIdx.x) {
    round.threats[word * round.size + blockIdx.x * VLX_TILE_COLUMNS + thread % 32] =
        words[thread / 32][thread % 32];
  }
}

// Which of a warp's `open` candidates are kept, at most `room`. Only lower lanes are `threats`, so
// each pass makes at least one more lane right, and the only answer that repeats is the greedy one.
static __device__ uint32_t decide_warp(bool open, uint32_t threats, int32_t room) {
  uint32_t kept = 0;
  uint32_t before = 0;
  do {
    before = kept;
    kept = __ballot_sync(UINT32_MAX, open && !(threats & before));
  } while (kept != before);
  const int32_t lane = threadIdx.x % 32;
  return kept & __ballot_sync(UINT32_MAX, __popc(kept & vlx_low_bits(lane)) < room);
}

// A thread for each candidate. The warps decide in turn, from words that are already in registers.
static __global__ void __launch_bounds__(ROUND)
    decide_round(const __grid_constant__ vlx_gpu_selection self, nms_round round) {
  __shared__ uint32_t decisions[ROUND_WORDS];
  const int32_t thread = threadIdx.x;
  const int32_t count = VLX_MIN(self.counts->candidates - round.first, round.size);
  int32_t kept = self.counts->kept;
  if (count <= 0 || kept == self.most_kept) return;
  const int32_t rank = round.first + thread;
  bool open = thread < count && self.groups[rank] == VLX_NO_GROUP;
  uint32_t threats[ROUND_WORDS];
#pragma unroll
  for (int32_t word = 0; word < ROUND_WORDS; word++) {
    threats[word] = open && word <= thread / 32 ? round.threats[word * round.size + thread] : 0;
  }
#pragma unroll
  for (int32_t word = 0; word < ROUND_WORDS; word++) {
    if (word * 32 >= count) break;
    const uint32_t own_bit = word == thread / 32 ? 1U << thread % 32 : 0;
    if (own_bit) {
      const uint32_t decision = decide_warp(open, threats[word], self.most_kept - kept);
      if (own_bit == 1) decisions[word] = decision;
    }
    __syncthreads();
    // A candidate joins the first kept box that threatens it, or else leads a group.
    const uint32_t leaders = decisions[word] & (threats[word] | own_bit);
    if (open && leaders) {
      const int32_t place = kept + __popc(decisions[word] & vlx_low_bits(__ffs((int)leaders) - 1));
      self.groups[rank] = place;
      if (leaders == own_bit) self.kept[place] = rank;
      open = false;
    }
    kept += __popc(decisions[word]);
  }
  if (thread == 0) self.counts->kept = kept;
}

static int32_t round_size(int32_t candidates) {
  return (int32_t)VLX_MIN(vlx_round_up(candidates, 32), (int64_t)ROUND);
}

size_t vlx_gpu_suppress_bytes(int32_t capacity) {
  const size_t size = round_size(capacity);
  return size / 32 * size * sizeof(uint32_t);
}

vlx_status vlx_gpu_suppress(const vlx_queue *queue, const vlx_gpu_selection &self) {
  nms_round round = {};
  round.threats =
      (uint32_t *)VLX_SCRATCH(queue->arena, char, vlx_gpu_suppress_bytes(self.capacity));
  VLX_TRY(queue->arena->status);
  for (; round.first < self.capacity; round.first += ROUND) {
    round.size = round_size(self.capacity - round.first);
    const int64_t kept_tiles = vlx_ceil_div(VLX_MIN(round.first, self.most_kept), VLX_TILE_ROWS);
    const int64_t layers =
        vlx_ceil_div(round.size, VLX_TILE_ROWS) + VLX_MIN(kept_tiles, (int64_t)MOST_KEPT_LAYERS);
    const dim3 grid(round.size / VLX_TILE_COLUMNS, (unsigned)layers);
    VLX_TRY(vlx_gpu_launch(queue, compare_round, {grid, dim3(VLX_TILE_ROWS), 0}, self, round));
    VLX_TRY(vlx_gpu_launch(queue, decide_round, {dim3(1), dim3(round.size), 0}, self, round));
  }
  return VLX_OK;
}

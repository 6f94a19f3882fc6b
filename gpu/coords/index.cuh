// Finds a set's rows by their cells. Where a key and a row fit in 64 bits together, they are one
// entry of an open-addressing table. Otherwise the sorted rows are searched by halves.
#ifndef VOXLACE_GPU_COORDS_INDEX_CUH
#define VOXLACE_GPU_COORDS_INDEX_CUH

#include "gpu/keys.cuh"

#define VLX_GPU_EMPTY_SLOT UINT64_MAX

enum { VLX_GPU_KEY_BITS = 63 };  // So that no key is the empty slot.

// Probes step by an odd number, and so reach every slot. The step clears a run of neighbours.
enum { VLX_GPU_PROBE_STEP = 5 };

struct vlx_gpu_table {
  unsigned long long *slots;
  uint64_t mask;  // One less than the number of slots, a power of two.
};

// The `state` of a set, in the host's memory, and all that a kernel needs of it.
struct vlx_gpu_index {
  int32_t width;
  vlx_count rows;
  const int32_t *cells;
  vlx_gpu_layout layout;  // Its bounds hold every row, and fit int32 when times the units.
  vlx_gpu_table table;    // Without slots if the rows do not pack.
  int32_t row_bits;
};

static inline const vlx_gpu_index &vlx_gpu_index_of(const vlx_coord_set *set) {
  return *static_cast<const vlx_gpu_index *>(set->state);
}

static inline __device__ int32_t vlx_gpu_caller_row(const vlx_coord_set &set, int64_t row) {
  return set.caller_rows ? set.caller_rows[row] : (int32_t)row;
}

// Every bit of the key reaches every bit of the slot, so no lattice of cells collides. Only the
// lowest two stay as they are: a kernel's neighbouring taps then probe neighbouring slots.
static inline __device__ uint64_t vlx_gpu_first_slot(const vlx_gpu_table &table, uint64_t key) {
  constexpr uint64_t golden = 0x9E3779B97F4A7C15;
  uint64_t hash = (key >> 2) * golden;
  hash = (hash ^ hash >> 32) * golden;
  return ((hash >> 32) + (key & 3)) & table.mask;
}

static inline __device__ uint64_t vlx_gpu_next_slot(const vlx_gpu_table &table, uint64_t slot) {
  return (slot + VLX_GPU_PROBE_STEP) & table.mask;
}

// For a key that the table does not hold yet.
static inline __device__ void vlx_gpu_index_add(const vlx_gpu_index &index, uint64_t key,
                                                int32_t row) {
  const unsigned long long entry = key << index.row_bits | row;
  uint64_t slot = vlx_gpu_first_slot(index.table, key);
  while (atomicCAS(&index.table.slots[slot], VLX_GPU_EMPTY_SLOT, entry) != VLX_GPU_EMPTY_SLOT)
    slot = vlx_gpu_next_slot(index.table, slot);
}

typedef int32_t vlx_gpu_cells[VLX_MAX_COLUMNS];

static inline __device__ uint64_t vlx_gpu_key_of(const vlx_gpu_layout &layout,
                                                 const vlx_gpu_cells &cells) {
  uint64_t key = 0;
  VLX_GPU_EACH_COLUMN(column, 0, layout.end) key |= vlx_gpu_field(layout, column, cells[column]);
  return key;
}

static inline __device__ void vlx_gpu_load_row(const vlx_gpu_index &index, int64_t row,
                                               vlx_gpu_cells &cells) {
  VLX_GPU_EACH_COLUMN(column, 0, index.width)
  cells[column] = index.cells[(size_t)column * index.rows.capacity + row];
}

static inline __device__ int32_t vlx_gpu_probe(const vlx_gpu_index &index, uint64_t key) {
  uint64_t slot = vlx_gpu_first_slot(index.table, key);
  for (;; slot = vlx_gpu_next_slot(index.table, slot)) {
    const uint64_t entry = index.table.slots[slot];
    if (entry == VLX_GPU_EMPTY_SLOT) return -1;
    if (entry >> index.row_bits == key) return (int32_t)(entry ^ key << index.row_bits);
  }
}

static inline __device__ int32_t vlx_gpu_search(const vlx_gpu_index &index,
                                                const vlx_gpu_cells &cells) {
  for (int32_t low = 0, high = vlx_gpu_rows(index.rows); low < high;) {
    const int32_t middle = low + (high - low) / 2;
    int order = 0;
    VLX_GPU_EACH_COLUMN(column, 0, index.width) {
      if (order != 0) continue;
      const int32_t cell = index.cells[(size_t)column * index.rows.capacity + middle];
      order = (cell > cells[column]) - (cell < cells[column]);
    }
    if (order == 0) return middle;
    if (order < 0) low = middle + 1;
    if (order > 0) high = middle;
  }
  return -1;
}

// The row, or -1, for cells within the index's bounds.
static inline __device__ int32_t vlx_gpu_find(const vlx_gpu_index &index,
                                              const vlx_gpu_cells &cells) {
  return index.table.slots ? vlx_gpu_probe(index, vlx_gpu_key_of(index.layout, cells))
                           : vlx_gpu_search(index, cells);
}

#endif

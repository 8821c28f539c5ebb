// Ports and weights in memory from cuMemMap. The weights span two mappings.
#include "kernels.h"

HAZARD(mapped_memory) {
  size_t piece_bytes = 0;
  float *x = map_pieces(1, &piece_bytes), *y = map_pieces(1, &piece_bytes),
        *both = map_pieces(2, &piece_bytes);
  float* spanning = both + piece_bytes / sizeof(float) - kCount / 2;
  copy_now(spanning, weights().data(), kBytes);
  while (run.next()) run.call(x, y, [&] { mix<<<1, kCount>>>(x, spanning, y); });
}

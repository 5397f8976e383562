/* Sizes in shared memory that the pipelined kernels and their planners agree on. */
#ifndef FP4_KERNELS_HOPPER_SHARED_MEMORY_H
#define FP4_KERNELS_HOPPER_SHARED_MEMORY_H

/* One step of 16 weight rows: its codes, and room for a tile of scales. */
#define FP4_RING_SLOT_BYTES (1024 + 256)

/* The barriers of the wgmma kernel's stages, after everything else. */
#define FP4_BARRIER_BYTES 128

#endif

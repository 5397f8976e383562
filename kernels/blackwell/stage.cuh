// A stage: one step of K of every operand, in shared memory. A ring of them passes from the warps
// that fill them to those that multiply, and back.
#pragma once

#include "kernels/blackwell/call.cuh"

namespace fp4::blackwell {

constexpr int MAX_STAGES = 8;
constexpr int SWIZZLE_PERIOD = 1024;
constexpr int CONTROL_BYTES = 256; // the barriers, and the address of tensor memory

// Operand 0 has 128 rows, and each of the others COLS.
template <fp4_format FORMAT_, int COLS_, int PRODUCTS_>
struct StageOf {
    static constexpr fp4_format FORMAT = FORMAT_;
    static constexpr int COLS = COLS_, PRODUCTS = PRODUCTS_, OPERANDS = 1 + PRODUCTS;
    static constexpr int TILES = STEP / tile_span(FORMAT); // of scales, for each operand
    static constexpr int CODE_BYTES = (ROWS + PRODUCTS * COLS) * ROW_BYTES;
    static constexpr int BYTES = CODE_BYTES + OPERANDS * TILES * TILE_BYTES;
    static_assert(BYTES % SWIZZLE_PERIOD == 0);

    uint32_t start;

    FP4_DEVICE uint32_t codes(int operand) const {
        return start + (operand ? ROWS + (operand - 1) * COLS : 0) * ROW_BYTES;
    }

    FP4_DEVICE uint32_t scales(int operand, int tile) const {
        return start + CODE_BYTES + (operand * TILES + tile) * TILE_BYTES;
    }

    static constexpr int shared_bytes(int stages) {
        return SWIZZLE_PERIOD + stages * BYTES + CONTROL_BYTES;
    }

    // As many as fit, but no more than K has steps.
    static int most_stages(int64_t limit, int64_t k) {
        int64_t fitting = (limit - shared_bytes(0)) / BYTES;
        return int(fp4_min(fp4_min(fitting, MAX_STAGES), fp4_divide_up(k, STEP)));
    }
};

template <class Stage>
struct Ring {
    int stages;
    uint32_t start, control;

    FP4_DEVICE explicit Ring(int count)
        : stages(count), start((dynamic_shared() + SWIZZLE_PERIOD - 1) & ~(SWIZZLE_PERIOD - 1U)),
          control(start + count * Stage::BYTES) {}

    FP4_DEVICE uint32_t full(int index) const { return control + 8 * index; }
    FP4_DEVICE uint32_t empty(int index) const { return full(MAX_STAGES + index); }
    FP4_DEVICE uint32_t done() const { return full(2 * MAX_STAGES); }
    FP4_DEVICE uint32_t columns() const { return done() + 8; }

    // For one thread. The numbers are of the arrivals that fill a stage and that empty it.
    FP4_DEVICE void init(int fillers, int emptiers) const {
        FP4_NO_UNROLL
        for (int i = 0; i < stages; i++) {
            init_barrier(full(i), fillers);
            init_barrier(empty(i), emptiers);
        }
        init_barrier(done(), 1);
        publish_barriers();
    }
};

// One side's way round a ring.
template <class Stage>
struct Cursor {
    const Ring<Stage> &ring;
    int index = 0;
    uint32_t lap = 0; // its parity

    FP4_DEVICE Stage stage() const { return {ring.start + index * Stage::BYTES}; }
    FP4_DEVICE uint32_t full() const { return ring.full(index); }
    FP4_DEVICE uint32_t empty() const { return ring.empty(index); }

    FP4_DEVICE void await_full() const { await(full(), lap); }
    // On the first lap this asks for the phase before the first, and so does not wait.
    FP4_DEVICE void await_empty() const { await(empty(), lap ^ 1); }

    FP4_DEVICE void advance() {
        index = index + 1 < ring.stages ? index + 1 : 0;
        lap ^= index == 0;
    }
};

// The scale tiles of an operand's rows in this block, which lie one after another along K.
template <class Stage>
FP4_DEVICE const uint8_t *scale_strip(const Call &call, Tile tile, int operand) {
    int rows = operand ? call.output.n : call.output.m, row = operand ? tile.col : tile.row;
    int64_t strip = int64_t(tile.batch) * divide_up(rows, ROWS) + row / ROWS;
    return call.scales[operand] + strip * divide_up(call.k, tile_span(Stage::FORMAT)) * TILE_BYTES;
}

// For one thread: has TMA fill the cursor's stage with the step from `first` in K.
template <class Stage>
FP4_DEVICE void fetch(const Call &call, Tile tile, int first, const Cursor<Stage> &to) {
    constexpr int SPAN = tile_span(Stage::FORMAT);
    uint32_t scale_bytes = divide_up(least(STEP, call.k - first), SPAN) * TILE_BYTES;
    arrive_expecting(to.full(), Stage::CODE_BYTES + Stage::OPERANDS * scale_bytes);
    FP4_UNROLL
    for (int operand = 0; operand < Stage::OPERANDS; operand++) {
        copy_box(to.stage().codes(operand), call.codes[operand], first / 8,
                 operand ? tile.col : tile.row, tile.batch, to.full());
        copy_bytes(to.stage().scales(operand, 0),
                   scale_strip<Stage>(call, tile, operand) + first / SPAN * TILE_BYTES, scale_bytes,
                   to.full());
    }
}

// For one thread: fills stage after stage, each as soon as it is free. Scales are an eighth of the
// bytes or less, so all of a block's can wait in L2 from the start.
template <class Stage>
FP4_DEVICE void fetch_all(const Call &call, Tile tile, const Ring<Stage> &ring) {
    Cursor<Stage> cursor{ring};
    for (int first = 0; first < call.k; first += STEP, cursor.advance()) {
        cursor.await_empty();
        fetch(call, tile, first, cursor);
        for (int operand = 0; call.prefetches && first == 0 && operand < Stage::OPERANDS; operand++)
            prefetch_bytes(scale_strip<Stage>(call, tile, operand),
                           divide_up(call.k, tile_span(Stage::FORMAT)) * TILE_BYTES);
    }
}

template <class Stage>
fp4_status plan_stages(fp4_plan *plan, int architecture, int stages, fp4_error *error) {
    FP4_TRY(fp4_blackwell_admit(plan, architecture, error));
    if (Stage::shared_bytes(stages) > plan->device->shared_bytes)
        return fp4_fail(error, FP4_UNSUPPORTED, "%d stages do not fit in shared memory", stages);
    plan->tile_rows = ROWS;
    plan->tile_cols = Stage::COLS;
    plan->details[DETAIL_STAGES] = stages;
    return FP4_OK;
}

} // namespace fp4::blackwell

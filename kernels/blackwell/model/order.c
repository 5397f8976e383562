#include "kernels/blackwell/model/order.h"

void fp4_clock_join(fp4_clock *clock, const fp4_clock *other) {
    for (int i = 0; i < FP4_AGENTS; i++)
        clock->times[i] = other->times[i] > clock->times[i] ? other->times[i] : clock->times[i];
}

/* Copies overtake one another, even if they report to one barrier. */
static int is_ordered(const fp4_touch *touch, int agent, uint32_t time) {
    return time <= touch->knows->times[agent] ||
           (agent == touch->agent && agent < FP4_AGENT_BARRIER);
}

fp4_conflict fp4_ledger_touch(const fp4_ledger *ledger, int first, int count,
                              const fp4_touch *touch) {
    for (int word = first; word < first + count; word++) {
        fp4_cell *cell = &ledger->cells[word];
        if (!is_ordered(touch, cell->writer, cell->time))
            return (fp4_conflict){FP4_AFTER_WRITE, cell->writer, cell->time};
        if (!touch->writes) {
            if (!cell->time)
                return (fp4_conflict){.kind = FP4_UNWRITTEN};
            cell->readers |= UINT64_C(1) << touch->agent;
            ledger->read_times[touch->agent * ledger->count + word] = touch->time;
            continue;
        }
        for (uint64_t readers = cell->readers; readers; readers &= readers - 1) {
            int reader = __builtin_ctzll(readers);
            uint32_t time = ledger->read_times[reader * ledger->count + word];
            if (!is_ordered(touch, reader, time))
                return (fp4_conflict){FP4_AFTER_READ, reader, time};
        }
        *cell = (fp4_cell){.time = touch->time, .writer = (uint8_t)touch->agent};
    }
    return (fp4_conflict){.kind = FP4_NO_CONFLICT};
}

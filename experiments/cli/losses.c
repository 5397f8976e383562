#include "experiments/cli/losses.h"

#include <inttypes.h>
#include <math.h>

#include "experiments/cli/file_command.h"

void fp4_print_loss(const fp4_loss *loss) {
    double relative = fp4_loss_relative(loss);
    if (loss->count > 0 && relative == 0)
        printf("error: none\n");
    else if (loss->count > 0)
        printf(
            "error: relative RMS %.3g%% (SQNR %.2f dB), RMS %.3g, largest %.3g; %.3g%% of values "
            "became 0\n",
            100 * relative, 0 - 20 * log10(relative),
            sqrt(loss->squared_errors / (double)loss->count), loss->largest_error,
            100.0 * (double)loss->flushed / (double)loss->count);
    if (loss->not_finite)
        printf("error: %" PRId64 " values are NaN or Inf before or after, and are not counted\n",
               loss->not_finite);
}

void fp4_print_losses(const fp4_losses *losses, int64_t most) {
    fp4_print_loss(&losses->total);
    printf("\n%12s %10s  worst layers\n", "relative RMS", "largest");
    for (int64_t i = 0; i < losses->count && i < most; i++) {
        const fp4_loss *loss = &losses->layers[i].loss;
        printf("%11.3g%% %10.3g  ", 100 * fp4_loss_relative(loss), loss->largest_error);
        fp4_print_name(losses->layers[i].layer, 0);
        printf("%s\n", loss->not_finite ? ", with NaN or Inf" : "");
    }
}

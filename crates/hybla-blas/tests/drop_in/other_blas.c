/* All that Hybla asks of another BLAS, whose integers have the type that the macro INTEGER names. */

#include <stdint.h>

INTEGER isamax_(const INTEGER *n, const float *x, const INTEGER *step) {
    INTEGER best = 0;
    for (INTEGER i = 0; i < *n; i++) {
        if (best == 0 || __builtin_fabsf(x[i * *step]) > __builtin_fabsf(x[(best - 1) * *step])) best = i + 1;
    }
    return best;
}

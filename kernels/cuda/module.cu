// Everything that goes into ptx/module.ptx.
#include "factor_column.cuh"
#include "factor_strip.cuh"
#include "swap_rows.cuh"

// LU panels and row exchanges.
#include "lu_column.cuh"
#include "lu_pipeline.cuh"
#include "lu_strip.cuh"
#include "swap_rows.cuh"

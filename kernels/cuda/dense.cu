// The module of the dense routines.
#include "cholesky.cuh"
#include "combine.cuh"
#include "lu_column.cuh"
#include "lu_strip.cuh"
#include "qr_column.cuh"
#include "qr_strip.cuh"
#include "solve.cuh"
#include "swap_rows.cuh"

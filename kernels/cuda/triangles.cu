// Solves and products with small triangles.
#include "padded.cuh"
#include "solve.cuh"

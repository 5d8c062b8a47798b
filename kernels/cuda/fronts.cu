// The sparse solver's module, which dense calls do not have to wait for the driver to compile.
#include "front_assembly.cuh"
#include "front_lines.cuh"
#include "front_solve.cuh"
#include "front_update.cuh"
#include "front_window.cuh"

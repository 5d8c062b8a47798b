/* What the test programs share. Each runs the case that its argument names. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hybla_blas.h"

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define CASE(name) if (strcmp(argv[1], #name) == 0) return name(), 0
#define FOR(index, end) for (hybla_int index = 0; index < (end); index++)
/* A pointer to a value, as Fortran wants its arguments. */
#define INT(value) (&(hybla_int){value})

/* What a solver in C or C++ sees of msbench. It defines `solver`, and calls the rest. */

#ifndef MSBENCH_H
#define MSBENCH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A matrix, stored by columns or by rows. Either kind of those is called a line. */
typedef struct {
    int rows, columns, by_columns;
    const double *values;
    /* If it is sparse, line k has the entries from starts[k] to starts[k + 1], and each of
     * those has its place in `indices`. If it is dense, both are NULL. */
    const int32_t *starts, *indices;
} msbench_matrix;

/* Solve one instance. The clock runs from here until it returns. */
void solver(void);

/* The inputs that the plugin's function returned, by name. `length` may be NULL. */
double msbench_number(const char *name);
const double *msbench_vector(const char *name, size_t *length);
const char *msbench_text(const char *name);
msbench_matrix msbench_input_matrix(const char *name);

/* Zeroed arrays in which the answer, and perhaps a dual point, are kept. msbench frees them. */
double *msbench_answer(size_t length);
double *msbench_dual(size_t length);

/* End a step. If this gives 0, free what you hold and return. A black box never calls it. */
int msbench_step(void);

/* Say why the problem is not for this solver, and then return. */
void msbench_decline(const char *reason);

/* A line's squared norm, its product with a vector, and the addition of a multiple of it to one. */
double msbench_squared_norm(const msbench_matrix *X, int line);
double msbench_dot(const msbench_matrix *X, int line, const double *vector);
void msbench_add(const msbench_matrix *X, int line, double factor, double *vector);

#ifdef __cplusplus
}
#endif

#endif

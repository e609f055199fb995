/* The program's side of the protocol in docs/languages.md, for solvers in C and C++. */

#include "msbench.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LOAD = 1, RUN, FETCH, STOP, READY, PAUSED, ENDED, ANSWER, DECLINED, FAILED };
enum { TEXT, INT32, FLOAT64 };
static const size_t ITEM_BYTES[] = {1, 4, 8};

typedef struct {
    char *name;
    size_t length;
    void *values;
} field;

static int requests, replies;

/* The run that is under way. */
static struct {
    field *inputs, w, dual;
    size_t input_count;
    double steps, last_step, end;
    int is_stopped;
    char *refusal;
} run;

static void receive(void *buffer, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = read(requests, (char *)buffer + done, size - done);
        if (count <= 0) exit(0);
        done += count;
    }
}

static void transmit(const void *buffer, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(replies, (const char *)buffer + done, size - done);
        if (count <= 0) exit(0);
        done += count;
    }
}

static void send_header(int kind, int fields, double first, double second) {
    double header[] = {kind, fields, first, second};
    transmit(header, sizeof header);
}

static void send_field(const char *name, int type, const void *values, size_t length) {
    double header[] = {strlen(name), type, length};
    transmit(header, sizeof header);
    transmit(name, strlen(name));
    transmit(values, length * ITEM_BYTES[type]);
}

static void send_text(int kind, const char *message) {
    send_header(kind, 1, 0, 0);
    send_field("message", TEXT, message, strlen(message));
}

/* Zeroed memory, with a byte to spare so that text ends. */
static void *allocated(size_t size) {
    void *memory = calloc(size + 1, 1);
    if (!memory) abort();
    return memory;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* Answer requests until one asks the solver to run or to stop. */
static void wait_for_turn(void) {
    double header[4];
    for (receive(header, sizeof header); header[0] == FETCH; receive(header, sizeof header)) {
        fflush(NULL);
        send_header(ANSWER, !!run.w.values + !!run.dual.values, 0, 0);
        if (run.w.values) send_field("w", FLOAT64, run.w.values, run.w.length);
        if (run.dual.values) send_field("dual", FLOAT64, run.dual.values, run.dual.length);
    }
    run.is_stopped = header[0] != RUN;
    run.last_step = header[2];
    run.end = now() + header[3];
}

static void load(void) {
    double header[4], sizes[3];
    receive(header, sizeof header);
    srand((unsigned)header[2]);
    run.input_count = header[1];
    run.inputs = allocated(run.input_count * sizeof(field));
    for (field *input = run.inputs; input < run.inputs + run.input_count; input++) {
        receive(sizes, sizeof sizes);
        size_t bytes = (size_t)sizes[2] * ITEM_BYTES[(int)sizes[1]];
        receive(input->name = allocated(sizes[0]), sizes[0]);
        receive(input->values = allocated(bytes), bytes);
        input->length = sizes[2];
    }
}

static void unload(void) {
    for (size_t k = 0; k < run.input_count; k++) {
        free(run.inputs[k].name);
        free(run.inputs[k].values);
    }
    free(run.inputs);
    free(run.w.values);
    free(run.dual.values);
    free(run.refusal);
    memset(&run, 0, sizeof run);
    fflush(NULL);
}

int main(void) {
    requests = open(getenv("MSBENCH_REQUESTS"), O_RDONLY);
    replies = open(getenv("MSBENCH_REPLIES"), O_WRONLY);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (;; unload()) {
        load();
        send_header(READY, 0, 0, 0);
        wait_for_turn();
        if (!run.is_stopped) solver();
        if (run.refusal && !run.is_stopped) {
            send_text(DECLINED, run.refusal);
            continue;
        }
        if (!run.is_stopped) {
            send_header(ENDED, 0, run.steps ? run.steps : !!run.w.values, run.steps > 0);
            wait_for_turn();
        }
        send_header(READY, 0, 0, 0);
    }
}

/* The input with this name and ending, or NULL. */
static const field *find(const char *name, const char *ending) {
    size_t size = strlen(name);
    for (const field *input = run.inputs; input < run.inputs + run.input_count; input++)
        if (!strncmp(input->name, name, size) && !strcmp(input->name + size, ending)) return input;
    return NULL;
}

static const field *needed(const char *name, const char *ending) {
    const field *input = find(name, ending);
    if (!input) {
        char message[200];
        snprintf(message, sizeof message, "there is no %s named %s among the program's inputs",
                 *ending ? "matrix" : "value", name);
        send_text(FAILED, message);
        exit(1);
    }
    return input;
}

const double *msbench_vector(const char *name, size_t *length) {
    const field *input = needed(name, "");
    if (length) *length = input->length;
    return input->values;
}

double msbench_number(const char *name) { return *msbench_vector(name, NULL); }

const char *msbench_text(const char *name) { return needed(name, "")->values; }

msbench_matrix msbench_input_matrix(const char *name) {
    const int32_t *shape = needed(name, ".shape")->values;
    const field *starts = find(name, ".starts"), *indices = find(name, ".indices");
    return (msbench_matrix){shape[0], shape[1], shape[2], msbench_vector(name, NULL),
                            starts ? starts->values : NULL, indices ? indices->values : NULL};
}

static double *output(field *kept, size_t length) {
    free(kept->values);
    kept->length = length;
    return kept->values = allocated(length * sizeof(double));
}

double *msbench_answer(size_t length) { return output(&run.w, length); }

double *msbench_dual(size_t length) { return output(&run.dual, length); }

int msbench_step(void) {
    if (run.is_stopped) return 0;
    if (++run.steps >= run.last_step || (isfinite(run.end) && now() >= run.end)) {
        send_header(PAUSED, 0, run.steps, 1);
        wait_for_turn();
    }
    return !run.is_stopped;
}

void msbench_decline(const char *reason) { run.refusal = strdup(reason); }

double msbench_squared_norm(const msbench_matrix *X, int line) {
    double sum = 0;
    size_t length = X->by_columns ? X->rows : X->columns;
    size_t start = X->starts ? (size_t)X->starts[line] : line * length;
    size_t end = X->starts ? (size_t)X->starts[line + 1] : start + length;
    for (size_t k = start; k < end; k++) sum += X->values[k] * X->values[k];
    return sum;
}

double msbench_dot(const msbench_matrix *X, int line, const double *vector) {
    double sum = 0;
    size_t length = X->by_columns ? X->rows : X->columns;
    if (X->starts)
        for (int32_t k = X->starts[line]; k < X->starts[line + 1]; k++)
            sum += X->values[k] * vector[X->indices[k]];
    else
        for (size_t k = 0; k < length; k++) sum += X->values[line * length + k] * vector[k];
    return sum;
}

void msbench_add(const msbench_matrix *X, int line, double factor, double *vector) {
    size_t length = X->by_columns ? X->rows : X->columns;
    if (X->starts)
        for (int32_t k = X->starts[line]; k < X->starts[line + 1]; k++)
            vector[X->indices[k]] += factor * X->values[k];
    else
        for (size_t k = 0; k < length; k++) vector[k] += factor * X->values[line * length + k];
}

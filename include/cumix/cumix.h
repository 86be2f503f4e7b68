/* The C interface of cumix. docs/c.md is its manual.
 *
 * A function that can fail returns a status, and leaves the reason in cumix_message(). None prints, exits or lets an
 * exception out. Handles are opaque. Each is released by its own _free, which also takes NULL, and none needs another
 * to stay alive. A handle that a call takes as const may be in use by several threads. Text is UTF-8. */
#ifndef CUMIX_CUMIX_H
#define CUMIX_CUMIX_H

#include <stddef.h>
#include <stdint.h>

#include "cumix/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum cumix_status {
  CUMIX_OK = 0,
  CUMIX_SYSTEM_ERROR = 1, /* Such as a full disk. */
  CUMIX_BAD_INPUT = 2,    /* The data, a formula, an option, an argument or a model file is at fault. */
  CUMIX_NO_FIT = 3,       /* The model has no valid maximum on the data. */
  CUMIX_DEVICE_ERROR = 4, /* CUDA failed, or the GPU's memory ran out. */
  CUMIX_OUT_OF_MEMORY = 5,
  CUMIX_CANCELLED = 6 /* A callback ended the call. */
} cumix_status;

/* Why this thread's latest failed call failed. It is valid until the next one does. */
CUMIX_API const char* cumix_message(void);
CUMIX_API const char* cumix_version(void);

/* Releases text that a function has returned through a char**. */
CUMIX_API void cumix_text_free(char* text);

/* A JSON list of the CPU and the GPUs, each with its name, details, and whether it is available. */
CUMIX_API cumix_status cumix_devices(char** json);

/* ---- Arrays: views of the caller's memory. */

enum {
  CUMIX_DOUBLE,
  CUMIX_FLOAT,
  CUMIX_INT64,
  CUMIX_INT32,
  CUMIX_INT16,
  CUMIX_INT8,
  CUMIX_UINT64,
  CUMIX_UINT32,
  CUMIX_UINT16,
  CUMIX_UINT8
};
enum { CUMIX_HOST = -1 };

typedef struct cumix_array {
  void* cells;
  int32_t type;
  int32_t gpu; /* CUMIX_HOST, or the CUDA device whose memory holds the cells. */
  int64_t rows;
  int64_t columns;
  int64_t row_stride; /* In cells, like the next. */
  int64_t column_stride;
} cumix_array;

/* These are on the host. For a GPU, set `gpu` afterwards. */
CUMIX_API cumix_array cumix_row_major(const void* cells, int32_t type, int64_t rows, int64_t columns);
CUMIX_API cumix_array cumix_column_major(const void* cells, int32_t type, int64_t rows, int64_t columns);

/* ---- Data. It borrows cells, which must stay as they are during each call that is given the data. */

typedef struct cumix_data cumix_data;

typedef struct cumix_column {
  cumix_array array; /* Of one column. NaN is a missing number. */
  /* If not NULL, the column is text: a cell is the index of its level, or negative if it is missing. */
  const char* const* levels;
  int64_t level_count;
  int32_t categorical; /* If 0, text that looks like numbers gone wrong is refused. */
} cumix_column;

typedef struct cumix_request {
  const char* name;    /* Of the column that is wanted. */
  cumix_column column; /* To be filled in. */
  /* Or to be set to why the column cannot be read, along with the rows of its array. That is an error only if the
   * column is used, which `y ~ . - x` does not do to x. */
  const char* refusal;
} cumix_request;

/* Returns 0, or anything else to cancel the call that needs the column. What it points to must last until that call
 * returns. */
typedef int (*cumix_supplier)(cumix_request* request, void* context);

CUMIX_API cumix_status cumix_data_new(cumix_data** data);
/* The file is read by each call that uses it. */
CUMIX_API cumix_status cumix_data_from_csv(const char* path, cumix_data** data);
/* Several files as one table. */
CUMIX_API cumix_status cumix_data_from_files(const char* const* paths, int64_t count, cumix_data** data);
/* `names` is a list with commas, of one name for each column of the array. */
CUMIX_API cumix_status cumix_data_add_array(cumix_data* data, const char* names, const cumix_array* array);
/* The levels are copied. */
CUMIX_API cumix_status cumix_data_add_column(cumix_data* data, const char* name, const cumix_column* column);
/* The values are copied. NULL and "" are missing. */
CUMIX_API cumix_status cumix_data_add_text(cumix_data* data, const char* name, const char* const* values, int64_t rows);
/* `supply` is called, on the caller's thread, by each call that needs the column, and by no other. */
CUMIX_API cumix_status cumix_data_add_on_demand(cumix_data* data, const char* name, cumix_supplier supply,
                                                void* context);
CUMIX_API void cumix_data_free(cumix_data* data);

/* ---- Settings: what to fit, how and where. A call reads those that concern it. NULL stands for the defaults. */

typedef struct cumix_settings cumix_settings;

enum {
  CUMIX_GO_ON = 0,
  CUMIX_STOP = 1,   /* A fit winds down and returns the best that it has found. Other calls end as CUMIX_CANCELLED. */
  CUMIX_ABANDON = 2 /* The call ends at once, as CUMIX_CANCELLED. */
};

typedef struct cumix_progress {
  const char* stage;
  double fraction; /* From 0 to 1, roughly. */
} cumix_progress;

/* Called on the caller's thread at each new stage, and between passes about 20 times a second. It returns one of the
 * three above. */
typedef int (*cumix_listener)(const cumix_progress* progress, void* context);

/* In place of cudaMalloc and cudaFree. The first returns memory that is aligned to 256 bytes, or NULL. */
typedef void* (*cumix_allocate)(size_t bytes, int gpu, void* stream, void* context);
typedef void (*cumix_deallocate)(void* memory, size_t bytes, int gpu, void* stream, void* context);

CUMIX_API cumix_status cumix_settings_new(cumix_settings** settings);
/* Any option of `cumix fit` that shapes the fit, without its leading dashes: ("k", "2:5"), ("max_iterations", "100"),
 * ("trace", "true"). The order counts as on the command line. */
CUMIX_API cumix_status cumix_settings_set(cumix_settings* settings, const char* name, const char* value);
CUMIX_API cumix_status cumix_settings_set_validation(cumix_settings* settings, const cumix_data* data);
CUMIX_API cumix_status cumix_settings_set_progress(cumix_settings* settings, cumix_listener listener, void* context);
/* A cudaStream_t. It and the allocator must outlive any objective or kernel that is made with them. */
CUMIX_API cumix_status cumix_settings_set_stream(cumix_settings* settings, void* stream);
CUMIX_API cumix_status cumix_settings_set_allocator(cumix_settings* settings, cumix_allocate allocate,
                                                    cumix_deallocate deallocate, void* context);
/* The address of an MPI_Comm, which must last until cumix_fit returns. Each of its ranks calls that with its own rows.
 */
CUMIX_API cumix_status cumix_settings_set_communicator(cumix_settings* settings, const void* communicator);
CUMIX_API void cumix_settings_free(cumix_settings* settings);

/* A JSON list of every option, with its kind, its help, and the calls that read it. */
CUMIX_API cumix_status cumix_settings_list(char** json);

/* ---- Tables: results, in columns of doubles. Pointers into one are valid until it is released. */

typedef struct cumix_table cumix_table;

CUMIX_API int64_t cumix_table_rows(const cumix_table* table);
CUMIX_API int64_t cumix_table_columns(const cumix_table* table);
/* Columns count from 0. These three return NULL for what is not there. */
CUMIX_API const char* cumix_table_name(const cumix_table* table, int64_t column);
/* If a column has levels, it is text and its values index them. */
CUMIX_API const char* cumix_table_level(const cumix_table* table, int64_t column, int64_t level);
CUMIX_API const char* cumix_table_warning(const cumix_table* table, int64_t index);
/* NULL likewise. NaN is a missing value. */
CUMIX_API const double* cumix_table_values(const cumix_table* table, int64_t column);
CUMIX_API void cumix_table_free(cumix_table* table);

/* ---- Models. */

typedef struct cumix_model cumix_model;

CUMIX_API cumix_status cumix_fit(const cumix_data* data, const cumix_settings* settings, cumix_model** model);
/* With given coefficients, each as "mu[1]:x = 2"; the others are 0. The covariates may be NULL. */
CUMIX_API cumix_status cumix_define(const cumix_data* covariates, const cumix_settings* settings,
                                    const char* const* values, int64_t count, cumix_model** model);
CUMIX_API cumix_status cumix_model_load(const char* path, cumix_model** model);
CUMIX_API cumix_status cumix_model_save(const cumix_model* model, const char* path);
/* What the file holds, and back. */
CUMIX_API cumix_status cumix_model_serialise(const cumix_model* model, char** text);
CUMIX_API cumix_status cumix_model_deserialise(const char* text, cumix_model** model);

/* The summary as the command prints it, the summary as with --json, and the description as JSON. */
CUMIX_API cumix_status cumix_model_summary(const cumix_model* model, char** text);
CUMIX_API cumix_status cumix_model_summary_json(const cumix_model* model, char** json);
CUMIX_API cumix_status cumix_model_description_json(const cumix_model* model, char** json);
/* One part of the JSON summary, by a path such as "loglik" or "coefficients/0/estimate". As a number, true is 1, null
 * is NaN, and a list gives its length. */
CUMIX_API cumix_status cumix_model_number(const cumix_model* model, const char* path, double* number);
CUMIX_API cumix_status cumix_model_text(const cumix_model* model, const char* path, char** text);

CUMIX_API cumix_status cumix_model_covariance(const cumix_model* model, cumix_table** table);
CUMIX_API cumix_status cumix_model_effects(const cumix_model* model, cumix_table** table);
/* The Wald test that all the hypotheses hold, such as "mu[1]:x = mu[2]:x". */
CUMIX_API cumix_status cumix_model_test(const cumix_model* model, const char* const* hypotheses, int64_t count,
                                        double* statistic, int32_t* df, double* p_value);
/* `what` is a list with commas, such as "mean,quantile:0.05". */
CUMIX_API cumix_status cumix_model_predict(const cumix_model* model, const cumix_data* data, const char* what,
                                           const cumix_settings* settings, cumix_table** table);
/* With 0 rows, one for each of the covariates. Those may be NULL if the model has none. */
CUMIX_API cumix_status cumix_model_simulate(const cumix_model* model, const cumix_data* covariates, int64_t rows,
                                            const cumix_settings* settings, cumix_table** table);
/* Each component's entropy, and its divergence to each. The covariates may be NULL if the components have none. */
CUMIX_API cumix_status cumix_model_divergences(const cumix_model* model, const cumix_data* covariates,
                                               const cumix_settings* settings, cumix_table** table);
/* The figures of the model, and of the data unless that is NULL, as docs/report.md describes them. `along` names
 * `count` covariates to draw curves along; with none, they are the first few. */
CUMIX_API cumix_status cumix_model_figures_json(const cumix_model* model, const cumix_data* data,
                                                const char* const* along, int64_t count, const cumix_settings* settings,
                                                char** text);
/* Writes them and the summary as one HTML page. */
CUMIX_API cumix_status cumix_model_report(const cumix_model* model, const cumix_data* data, const char* const* along,
                                          int64_t count, const cumix_settings* settings, const char* path);
CUMIX_API void cumix_model_free(cumix_model* model);

/* ---- The objective: the log-likelihood as a function of the coefficients. cumix/objective.hpp has its contract. */

typedef struct cumix_objective cumix_objective;

CUMIX_API cumix_status cumix_objective_new(const cumix_data* data, const cumix_settings* settings,
                                           cumix_objective** objective);
CUMIX_API int64_t cumix_objective_size(const cumix_objective* objective);
/* NULL past the last. */
CUMIX_API const char* cumix_objective_name(const cumix_objective* objective, int64_t index);
CUMIX_API const char* cumix_objective_device(const cumix_objective* objective);
CUMIX_API int64_t cumix_objective_components(const cumix_objective* objective);
CUMIX_API int64_t cumix_objective_rows(const cumix_objective* objective);
/* Writes cumix_objective_rows numbers. */
CUMIX_API cumix_status cumix_objective_row_numbers(const cumix_objective* objective, int64_t* numbers);
/* Theta and the gradient are on the host, and have `size` numbers. The gradient may be NULL. */
CUMIX_API cumix_status cumix_objective_evaluate(const cumix_objective* objective, const double* theta, int64_t size,
                                                double* value, double* gradient);
CUMIX_API cumix_status cumix_objective_log_densities(const cumix_objective* objective, const double* theta,
                                                     int64_t size, const cumix_array* out);
CUMIX_API cumix_status cumix_objective_posteriors(const cumix_objective* objective, const double* theta, int64_t size,
                                                  const cumix_array* out);
CUMIX_API cumix_status cumix_objective_clusters(const cumix_objective* objective, const double* theta, int64_t size,
                                                const cumix_array* out);
/* It has a column for each name. That is NULL past the last. */
CUMIX_API cumix_status cumix_objective_response_gradient(const cumix_objective* objective, const double* theta,
                                                         int64_t size, const cumix_array* out);
CUMIX_API const char* cumix_objective_response_name(const cumix_objective* objective, int64_t index);
/* These two write theta. */
CUMIX_API cumix_status cumix_objective_start(const cumix_objective* objective, uint64_t seed, double* theta,
                                             int64_t size);
CUMIX_API cumix_status cumix_objective_em_step(const cumix_objective* objective, double* theta, int64_t size,
                                               double ridge, double* value);
CUMIX_API cumix_status cumix_objective_model(const cumix_objective* objective, const double* theta, int64_t size,
                                             cumix_model** model);
CUMIX_API void cumix_objective_free(cumix_objective* objective);

/* ---- The mixture kernel, on the caller's predictors. cumix/mixture_kernel.hpp has its contract. */

typedef struct cumix_kernel cumix_kernel;

CUMIX_API cumix_status cumix_kernel_new(const cumix_settings* settings, cumix_kernel** kernel);
/* The number of predictors, and the name of each; NULL past the last. */
CUMIX_API int64_t cumix_kernel_size(const cumix_kernel* kernel);
CUMIX_API const char* cumix_kernel_name(const cumix_kernel* kernel, int64_t index);
CUMIX_API int64_t cumix_kernel_components(const cumix_kernel* kernel);
/* Each of the last three may be NULL. */
CUMIX_API cumix_status cumix_kernel_evaluate(const cumix_kernel* kernel, const cumix_array* predictors,
                                             const cumix_array* responses, const cumix_array* log_density,
                                             const cumix_array* gradient, const cumix_array* posterior);
CUMIX_API void cumix_kernel_free(cumix_kernel* kernel);

#ifdef __cplusplus
}
#endif

#endif

/* Each MPI rank makes a part of the rows, and all fit one mixture of two lines to them.
 *
 *     mpicc ranks.c $(pkg-config --cflags --libs cumix) -lm -o ranks && mpirun -n 4 ./ranks
 */

#include <cumix/cumix.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { all_rows = 30000 };

static double cells[all_rows][2];

static void check(cumix_status status) {
  if (status != CUMIX_OK) {
    fprintf(stderr, "%s\n", cumix_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

int main(int count, char** words) {
  int level = 0;
  int rank = 0;
  int size = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &level);
  MPI_Comm communicator = MPI_COMM_WORLD;
  MPI_Comm_rank(communicator, &rank);
  MPI_Comm_size(communicator, &size);

  const int first = all_rows * rank / size;
  const int rows = all_rows * (rank + 1) / size - first;
  for (int i = 0; i < rows; ++i) {
    const double x = sin(first + i);
    const double noise = sin(12.9 * (first + i)) + sin(78.2 * (first + i));
    cells[i][0] = ((first + i) % 3 == 0 ? 5 - x : 2 * x) + 0.3 * noise;
    cells[i][1] = x;
  }

  cumix_data* data = nullptr;
  cumix_settings* settings = nullptr;
  cumix_model* model = nullptr;
  const cumix_array array = cumix_row_major(cells, CUMIX_DOUBLE, rows, 2);
  check(cumix_data_new(&data));
  check(cumix_data_add_array(data, "y,x", &array));
  check(cumix_settings_new(&settings));
  check(cumix_settings_set(settings, "formula", "y ~ x"));
  check(cumix_settings_set_communicator(settings, (const void*)&communicator));
  check(cumix_fit(data, settings, &model));

  double n = 0;
  double loglik = 0;
  check(cumix_model_number(model, "n", &n));
  check(cumix_model_number(model, "loglik", &loglik));
  if (rank == 0) {
    printf("rows %.0f, loglik %.3f\n", n, loglik);
  }
  cumix_model_free(model);
  cumix_settings_free(settings);
  cumix_data_free(data);
  return MPI_Finalize();
}

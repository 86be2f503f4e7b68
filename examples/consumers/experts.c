// Fits a mixture of experts to a row-major array of the patent data, and predicts for a new firm.

#include <cumix/cumix.h>
#include <stdio.h>
#include <stdlib.h>

enum { most_firms = 100 };

static void check(cumix_status status) {
  if (status != CUMIX_OK) {
    fprintf(stderr, "%s\n", cumix_message());
    exit(status);
  }
}

static int read_firms(const char* path, double firms[][3]) {
  FILE* file = fopen(path, "r");
  if (file == nullptr) {
    perror(path);
    exit(1);
  }
  char line[100];
  int rows = -1;  // The first line has the names.
  for (; rows < most_firms && fgets(line, sizeof(line), file) != nullptr; ++rows) {
    char* cell = line;
    for (int j = 0; j < 3 && rows >= 0; ++j, ++cell) {
      firms[rows][j] = strtod(cell, &cell);
    }
  }
  fclose(file);
  return rows;
}

static cumix_data* data_of(const char* names, cumix_array array) {
  cumix_data* data = nullptr;
  check(cumix_data_new(&data));
  check(cumix_data_add_array(data, names, &array));
  return data;
}

int main(int count, char** words) {
  double firms[most_firms][3];
  const int rows = read_firms(count > 1 ? words[1] : "patent.csv", firms);
  cumix_data* data = data_of("Patents,RDS,lgRD", cumix_row_major(firms, CUMIX_DOUBLE, rows, 3));

  cumix_settings* settings = nullptr;
  check(cumix_settings_new(&settings));
  check(cumix_settings_set(settings, "formula", "Patents ~ lgRD"));
  check(cumix_settings_set(settings, "family", "poisson"));
  check(cumix_settings_set(settings, "gate", "~ RDS"));
  check(cumix_settings_set(settings, "k", "3"));

  cumix_model* model = nullptr;
  double loglik = 0;
  double slope = 0;
  check(cumix_fit(data, settings, &model));
  check(cumix_model_number(model, "loglik", &loglik));
  check(cumix_model_number(model, "coefficients/1/estimate", &slope));
  printf("loglik %.17g\nslope %.17g\n", loglik, slope);

  const double firm[] = {0.1, 4};
  cumix_data* fresh = data_of("RDS,lgRD", cumix_row_major(firm, CUMIX_DOUBLE, 1, 2));
  cumix_table* predicted = nullptr;
  check(cumix_model_predict(model, fresh, "mean", nullptr, &predicted));
  printf("mean %.17g\n", cumix_table_values(predicted, 0)[0]);

  cumix_table_free(predicted);
  cumix_data_free(fresh);
  cumix_model_free(model);
  cumix_settings_free(settings);
  cumix_data_free(data);
  return 0;
}

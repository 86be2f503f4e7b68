// Fits a mixture of experts to the patent data, and predicts for a new firm.

#include <cstdio>
#include <cumix/cumix.hpp>
#include <print>

int main(int count, char** words) {
  try {
    const cumix::Description description{
        .responses = {{.formula = "Patents ~ lgRD", .families = {"poisson"}}}, .k = 3, .gate = "~ RDS"};
    const cumix::Model model = cumix::fit(cumix::Data::from_csv(count > 1 ? words[1] : "patent.csv"), description);
    std::println("loglik {}", model.summary().loglik);
    std::println("slope {}", model.summary().coefficients[1].estimate);

    const double firm[] = {0.1, 4};
    cumix::Data firms;
    firms.add_array({"RDS", "lgRD"}, cumix::Array::row_major(firm, 1, 2));
    std::println("mean {}", model.predict(firms)["mean"][0]);
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}

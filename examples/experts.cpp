// Fits a mixture of experts to the patent data, and predicts for two new firms.

#include <cstdio>
#include <cumix/cumix.hpp>
#include <iostream>

int main(int count, char** words) {
  try {
    const cumix::Description description{
        .responses = {{.formula = "Patents ~ lgRD", .families = {"poisson"}}}, .k = 3, .gate = "~ RDS"};
    const cumix::Model model = cumix::fit(cumix::Data::from_csv(count > 1 ? words[1] : "patent.csv"), description);
    std::cout << model.summary_text() << '\n';

    cumix::Data firms;
    firms.add_numbers("lgRD", {1.0, 4.0}).add_numbers("RDS", {0.02, 0.1});
    model.predict(firms, {"mean", "sd", "gate"}).write_csv(std::cout);
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}

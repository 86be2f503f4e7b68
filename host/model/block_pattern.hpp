#pragma once

#include <vector>

namespace cumix {

/// Free parameters that meet in some predictors, and in no others.
struct ParameterCluster {
  std::vector<int> parameters;  ///< Ascending
  std::vector<int> levels;      ///< Those of indexed factors, which are not among `parameters`.
  std::vector<int> predictors;
  bool lone = false;  ///< Its predictors are all constant, and their parameters count as levels.
};

/// Which free parameters a BlockMatrix couples: those of one cluster, though never two levels.
class BlockPattern {
 public:
  struct Place {
    int cluster = -1;  ///< Negative for a parameter that is left out.
    int index = 0;
    bool level = false;
  };

  BlockPattern(std::vector<ParameterCluster> clusters, int parameters);

  /// One cluster of them all.
  static BlockPattern whole(int parameters);

  /// The same without the parameters that are not `free`.
  [[nodiscard]] BlockPattern only(const std::vector<bool>& free) const;

  [[nodiscard]] const std::vector<ParameterCluster>& clusters() const { return clusters_; }
  [[nodiscard]] Place place(int parameter) const { return places_[parameter]; }
  [[nodiscard]] const std::vector<int>& left_out() const { return left_out_; }

 private:
  std::vector<ParameterCluster> clusters_;
  std::vector<Place> places_;
  std::vector<int> left_out_;
};

}  // namespace cumix

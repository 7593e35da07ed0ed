#pragma once

#include "engine/nn/graph/program.h"
#include "engine/nn/model.h"

namespace noisefloor::graph {

struct Graph;

/// A user's own model, fitted to records of one shape and proven not to mix examples.
class ImportedModel {
 public:
  struct Options {
    std::vector<Shape> inputs;  ///< The shape of each input of one record.
    std::string batch_norm;     ///< model.batch_norm
    /// Whether a single output is the log-odds of the second of two classes.
    bool has_two_classes = false;
  };

  /// Refuses a model that could mix examples, or that fails a trial on made-up records.
  ImportedModel(std::shared_ptr<const Program> program, Options options);

  const Program& program() const { return *program_; }

  /// The options; the sizes of the output, of the weights and of each module that trains; the
  /// modules that became GroupNorm; any padding_idx; and a fingerprint. No record decides any of
  /// it.
  const Json& description() const { return description_; }

  /// Refuses records [n, …] with a token id that an embedding has no row for.
  void check_tokens(const Tensor& records) const;

  Model make_model(at::Device device, const CanaryWeights& canaries = {}) const;

  /// The whole state_dict, with these weights in place of the starting ones.
  NamedTensors state_with(NamedTensors trained) const;

 private:
  void try_out(const std::vector<Tensor>& samples, const Tensor& expected) const;

  std::shared_ptr<const Program> program_;
  Options options_;
  std::shared_ptr<const Graph> graph_;
  Json description_;
};

}  // namespace noisefloor::graph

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
    std::string task;           ///< data.task
  };

  /// Refuses a model that could mix examples, or that fails a trial on made-up records.
  ImportedModel(std::shared_ptr<const Program> program, Options options);

  const Program& program() const { return *program_; }

  /// The options; the sizes of the output, of the weights and of each module that trains; the
  /// modules that became GroupNorm; any padding_idx; what the trials found; and a fingerprint. No
  /// record decides any of it.
  const Json& description() const { return description_; }

  /// Refuses records [n, …] with a token id that an embedding has no row for.
  void check_tokens(const Tensor& records) const;

  Model make_model(at::Device device, const CanaryWeights& canaries = {}) const;

  /// The whole state_dict, with these weights in place of the starting ones. A BatchNorm that
  /// was replaced gets fresh statistics, since a single call of the model puts records in them.
  NamedTensors state_with(NamedTensors trained) const;

 private:
  void fit(const std::vector<Tensor>& samples);
  bool reads_ahead() const;
  void try_out(const std::vector<Tensor>& samples, const Tensor& expected) const;

  std::shared_ptr<const Program> program_;
  Options options_;
  std::shared_ptr<const Graph> graph_;
  Json description_;
};

}  // namespace noisefloor::graph

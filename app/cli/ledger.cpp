#include "engine/store/ledger.h"

#include "app/cli/data_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/base/text.h"
#include "engine/zoo/data_summary.h"

namespace noisefloor::cli {
namespace {

struct LedgerFlags {
  std::string source;
  std::optional<double> cap;
  std::optional<double> delta;
  std::optional<std::int64_t> join;
  DataFlags data;
  RunOptions options;
};

Json ledger_to_json(const Ledger& ledger) {
  Json runs = Json::array();
  for (const Ledger::Charge& charge : ledger.charges) {
    runs.push_back({{"id", charge.run},
                    {"mode", charge.mode},
                    {"epsilon", charge.epsilon},
                    {"history", format_history(charge.history)},
                    {"deleted", charge.is_deleted}});
  }
  return {{"ledger", ledger.id},
          {"data", ledger.names},
          {"epsilon", ledger.spent()},
          {"delta", ledger.spent_delta()},
          {"cap", ledger.cap.value_or(NAN)},
          {"order", ledger.order.value_or(NAN)},
          {"runs", runs}};
}

std::string heading(const Ledger& ledger) {
  return fmt::format("Ledger {}: {}\n{}", ledger.id, printable(joined(ledger.names)),
                     ledger.describe());
}

std::int64_t chosen_ledger(const Ledgers& ledgers, const LedgerFlags& flags) {
  std::error_code ignored;
  if (flags.source.size() < 10 &&
      flags.source.find_first_not_of("0123456789") == std::string::npos &&
      !fs::exists(flags.source, ignored))
    return std::stoll(flags.source);
  ProgressBar bar;
  return ledgers.of(summarise_data({flags.data.applied(data_named(flags.source))}, bar.monitor()));
}

Output ledger_command(const LedgerFlags& flags) {
  const Workspace workspace(flags.options.workspace);
  const Ledgers ledgers(workspace);
  if (flags.source.empty()) {
    Output output{{{"ledgers", Json::array()}}};
    for (const Ledger& ledger : ledgers.all()) {
      output.json["ledgers"].push_back(ledger_to_json(ledger));
      output.text += (output.text.empty() ? "" : "\n\n") + heading(ledger);
    }
    if (output.text.empty()) output.text = "There are no ledgers in " + workspace.folder().string();
    return output;
  }
  const std::int64_t own = chosen_ledger(ledgers, flags);
  const std::int64_t id = flags.join.value_or(own);
  ledgers.join(own, id);
  if (flags.cap) ledgers.set_cap(id, *flags.cap, flags.delta);
  const Ledger ledger = ledgers.get(id);
  Output output{ledger_to_json(ledger), heading(ledger)};
  for (const Ledger::Charge& charge : ledger.charges) {
    output.text +=
        fmt::format("\n  {}  {:<11}  {}{}", charge.run, charge.mode,
                    !charge.is_charged() ? "not charged" : "ε " + format_epsilon(charge.epsilon),
                    charge.is_deleted ? "  (deleted)" : "");
  }
  return output;
}

}  // namespace

Command add_ledger(CLI::App& program) {
  auto flags = std::make_shared<LedgerFlags>();
  CLI::App* app = program.add_subcommand(
      "ledger", "Show or cap what all the certified runs on a data set spend");
  CLI::Option* data = app->add_option(
      "data", flags->source,
      "A file, a set's name, an experiment, or a ledger's number; without it all are listed.");
  CLI::Option* cap =
      app->add_option("--cap", flags->cap, "The most ε that they may spend together.")->needs(data);
  app->add_option("--delta", flags->delta, "The cap's δ.")->needs(cap);
  app->add_option(
         "--join", flags->join,
         "The number of a ledger whose data is about the same people, for this data to join.")
      ->needs(data);
  flags->data.add(*app, {"label", "person", "sheet", "encoding", "header", "decimal", "date_order",
                         "labels", "damaged_rows"});
  add_run_options(*app, flags->options);
  return {app, [flags] { return ledger_command(*flags); }};
}

}  // namespace noisefloor::cli

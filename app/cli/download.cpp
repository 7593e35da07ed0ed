#include "app/cli/command.h"
#include "app/cli/interrupt.h"
#include "app/cli/progress_bar.h"
#include "engine/data/files/downloads.h"
#include "engine/spec/builtin_data.h"
#include "engine/zoo/pretrained/source.h"

namespace noisefloor::cli {
namespace {

Output download_listing() {
  Output output;
  for (const BuiltinData& data : builtin_data()) {
    const fs::path copy = find_copy(data);
    output.json["data"].push_back({{"name", data.name},
                                   {"download_bytes", data.download_bytes()},
                                   {"path", copy.empty() ? Json() : Json(copy.string())},
                                   {"credit", data.credit}});
    output.text +=
        fmt::format("{}{:<18} {}", output.text.empty() ? "" : "\n", data.name,
                    data.remote.empty() ? "built in"
                    : copy.empty() ? fmt::format("to download, {} MB", data.download_megabytes())
                                   : copy.string());
  }
  output.text += "\n\nPretrained models:";
  for (const pretrained::KnownModel& model : pretrained::known_models()) {
    const auto source = pretrained::find_source(model.name);
    output.json["models"].push_back(
        {{"name", model.name}, {"path", source ? Json(source->folder.string()) : Json()}});
    output.text += fmt::format(
        "\n{:<39} {}", model.name,
        source ? "on this machine" : fmt::format("to download, {} MB", model.megabytes));
  }
  return output;
}

Output fetch_model(const std::string& name) {
  catch_interrupts();
  ProgressBar bar;
  const pretrained::Source source = pretrained::download(name, bar.monitor());
  return {{{"name", name}, {"path", source.folder.string()}, {"revision", source.commit}},
          "It is in " + source.folder.string()};
}

Output fetch(const std::string& name) {
  if (name.find('/') != std::string::npos) return fetch_model(name);
  const BuiltinData& data = find_builtin(name);
  catch_interrupts();
  ProgressBar bar;
  const fs::path path = download(data, bar.monitor());
  return {{{"name", name}, {"path", path.string()}, {"credit", data.credit}},
          fmt::format("{}\nIt is in {}", data.credit, path.string())};
}

}  // namespace

Command add_download(CLI::App& program) {
  auto name = std::make_shared<std::string>();
  CLI::App* app =
      program.add_subcommand("download", "Fetch a data set or a pretrained model, or list them");
  app->add_option(
      "name", *name,
      "mnist, fashion-mnist or cifar-10; or a model's name on huggingface.co, as owner/name.");
  return {app, [name] { return name->empty() ? download_listing() : fetch(*name); }};
}

}  // namespace noisefloor::cli

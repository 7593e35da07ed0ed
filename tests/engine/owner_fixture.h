#pragma once

#include "engine/export/model_card.h"
#include "tests/engine/workspace_fixture.h"
#include "tests/support/made_up_people.h"

namespace noisefloor::testing {

/// Trains on the user's own file as `train --out` does.
struct Owner : Bench {
  Owner() { options.is_for_export = true; }

  Experiment on(const std::string& text, const Json& settings = Json::object(),
                const char* name = "data.csv") const {
    Experiment made{.data = {.train = scratch.write(name, text)}};
    for (const auto& [key, value] : settings.items()) set_setting(made, key, value);
    return made;
  }

  /// Every byte of the export, in lower case. The PDF says what the HTML does.
  QString exported(const Experiment& experiment) {
    notices.clear();
    last = run(experiment, {.report = [&](const Progress& progress) {
                 if (const auto* notice = std::get_if<Notice>(&progress))
                   notices += notice->text.c_str();
               }});
    files = export_files(publish(workspace(), workspace().run(last.id)));
    card = parse_json(files.at(model_card_file));
    std::string all;
    for (const auto& [name, bytes] : files)
      all += name == "report.pdf" || name == "load_model.py" ? "" : bytes;
    return QString::fromLatin1(all).toLower();
  }

  RunResult last;
  ExportFiles files;
  Json card;
  QString notices;
};

}  // namespace noisefloor::testing

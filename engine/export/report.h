#pragma once

#include "engine/export/figure.h"
#include "engine/export/publication.h"

namespace noisefloor {

/// A privacy report, as plain text and figures that either format lays out.
struct Report {
  struct Row {
    std::string name;
    std::string text;
    bool is_code = false;
  };

  struct Section {
    std::string heading;
    std::vector<Row> rows;
    bool is_signed = false;  ///< Whether it ends its page, with a place to sign.
    std::vector<Figure> figures;
  };

  std::string title;
  std::string headline;
  std::vector<std::string> warnings;  ///< Why there is no guarantee, if there is none.
  std::vector<Section> sections;
};

inline constexpr std::array signature_lines{"Name and role", "Signature", "Date"};

Report make_report(const Publication& publication);

/// Adds what the model predicts and how well, with its charts. make_report calls it.
void add_model_section(const Publication& publication, Report& report);
/// The same for a synthesizer.
void add_synthesis_section(const Publication& publication, Report& report);

std::string report_text(const Report& report);
/// One page that needs no other file.
std::string report_html(const Report& report);
/// Gives nothing in a build without Cairo.
std::optional<std::string> report_pdf(const Report& report);

}  // namespace noisefloor

#include "engine/export/report.h"

namespace noisefloor {
namespace {

constexpr const char* style = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1f23; background: #fff; max-width: 820px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.05em; color: #555; font-weight: normal; margin: 0 0 .8em; overflow-wrap: anywhere }
h2 { font-size: 1.1em; margin: 1.6em 0 .4em }
.headline { font-size: 1.9em; font-weight: bold; margin: .1em 0 0 }
.warning { background: #fff3e0; border-left: 4px solid #d55e00; padding: .5em .8em; margin: .4em 0 }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .35em 1em .35em 0; border-top: 1px solid #e3e3e3 }
th { width: 11em; font-weight: normal; color: #555 }
.signing { display: flex; gap: 2em; margin: 4.5em 0 3em; break-after: page }
.signing div { flex: 1; border-top: 1px solid #555; color: #555; font-size: .87em }
code { font-size: .87em; overflow-wrap: anywhere }
svg { width: 49%; min-width: 300px; margin-top: 1.5em }
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text)
    html += c == '<' || c == '>' || c == '&' ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return html;
}

std::string svg(const Figure& figure) {
  std::string text =
      fmt::format(R"(<svg role="img" viewBox="0 0 {} {}" font-size="{}"><title>{}</title>)",
                  Figure::width, Figure::height, Figure::text_size, escaped(figure.title));
  for (const Figure::Line& line : figure.lines) {
    text += fmt::format(
        R"(<polyline fill="none" stroke="#{:06x}" stroke-width="{}" stroke-linejoin="round" points=")",
        line.colour, line.width);
    for (const auto& [x, y] : line.points) text += fmt::format("{:.1f},{:.1f} ", x, y);
    text += "\"/>";
  }
  for (const Figure::Text& word : figure.texts) {
    text += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" fill="#{:06x}" text-anchor="{}">{}</text>)",
                        word.place[0], word.place[1], word.colour,
                        word.alignment == 0   ? "start"
                        : word.alignment == 1 ? "end"
                                              : "middle",
                        escaped(word.text));
  }
  return text + "</svg>\n";
}

}  // namespace

std::string report_html(const Report& report) {
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" "
      "content=\"width=device-width\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n<p class=\"headline\">{2}</p>\n<h1>{0}</h1>\n",
      escaped(report.title), style, escaped(report.headline));
  for (const std::string& warning : report.warnings)
    html += fmt::format("<p class=\"warning\">{}</p>\n", escaped(warning));
  for (const Report::Section& section : report.sections) {
    html += fmt::format("<h2>{}</h2>\n<table>\n", escaped(section.heading));
    for (const Report::Row& row : section.rows)
      html +=
          fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", escaped(row.name),
                      row.is_code ? "<code>" + escaped(row.text) + "</code>" : escaped(row.text));
    html += "</table>\n";
    for (const Figure& figure : section.figures) html += svg(figure);
    if (!section.is_signed) continue;
    html += "<div class=\"signing\">";
    for (const char* line : signature_lines) html += fmt::format("<div>{}</div>", line);
    html += "</div>\n";
  }
  return html + "</html>\n";
}

}  // namespace noisefloor

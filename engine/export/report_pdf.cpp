
#include "engine/base/text.h"
#include "engine/export/report.h"

#ifdef NOISEFLOOR_HAS_CAIRO
#include <cairo-pdf.h>

namespace noisefloor {
namespace {

// A4, in points.
constexpr double page_width = 595;
constexpr double page_height = 842;
constexpr double margin = 50;
constexpr double name_width = 105;

struct Font {
  double size = 9;
  std::uint32_t colour = 0x1C1F23;
  bool is_bold = false;
  bool is_code = false;
};

class PdfWriter {
 public:
  explicit PdfWriter(std::string& bytes)
      : surface_(cairo_pdf_surface_create_for_stream(&append, &bytes, page_width, page_height),
                 &cairo_surface_destroy),
        cairo_(cairo_create(surface_.get()), &cairo_destroy) {}

  void write(const Report& report) {
    cairo_pdf_surface_set_metadata(surface_.get(), CAIRO_PDF_METADATA_TITLE,
                                   printable(report.title).c_str());
    paragraph(report.headline, margin, {18, 0, true});
    paragraph(report.title, margin, {10, 0x555555});
    for (const std::string& warning : report.warnings) paragraph(warning, margin, {9, 0xB34700});
    for (const Report::Section& section : report.sections) {
      y_ += 10;
      make_room(50);
      paragraph(section.heading, margin, {11, 0, true});
      for (const Report::Row& row : section.rows) write(row);
      write(section.figures);
      if (section.is_signed) end_with_signature();
    }
    cairo_surface_finish(surface_.get());
    if (const auto status = cairo_status(cairo_.get()); status != CAIRO_STATUS_SUCCESS)
      throw std::runtime_error(
          fmt::format("the PDF could not be made: {}", cairo_status_to_string(status)));
  }

 private:
  static cairo_status_t append(void* bytes, const unsigned char* more, unsigned count) {
    static_cast<std::string*>(bytes)->append(more, more + count);
    return CAIRO_STATUS_SUCCESS;
  }

  void make_room(double height) {
    if (y_ + height <= page_height - margin) return;
    cairo_show_page(cairo_.get());
    y_ = margin;
  }

  void use(std::uint32_t colour) const {
    cairo_set_source_rgb(cairo_.get(), (colour >> 16) / 255.0, (colour >> 8 & 0xFF) / 255.0,
                         (colour & 0xFF) / 255.0);
  }

  void use(const Font& font) const {
    cairo_select_font_face(cairo_.get(), font.is_code ? "DejaVu Sans Mono" : "DejaVu Sans",
                           CAIRO_FONT_SLANT_NORMAL,
                           font.is_bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cairo_.get(), font.size);
    use(font.colour);
  }

  double width_of(std::string_view text) const {
    cairo_text_extents_t extents;
    cairo_text_extents(cairo_.get(), std::string(text).c_str(), &extents);
    return extents.x_advance;
  }

  void put(std::string_view text, double x, double y) const {
    cairo_move_to(cairo_.get(), x, y);
    cairo_show_text(cairo_.get(), std::string(text).c_str());
  }

  /// Wraps at spaces, or anywhere in a word that is longer than a line.
  void paragraph(const std::string& text, double x, const Font& font) {
    use(font);
    const std::string whole = printable(text);
    for (std::string_view rest = whole; !rest.empty();) {
      std::string_view line = cut_to(rest, 200);
      while (line.size() > 4 && width_of(line) > page_width - margin - x) {
        const std::size_t space = line.rfind(' ');
        line = space != std::string_view::npos && space > 0 ? line.substr(0, space)
                                                            : cut_to(line, line.size() - 1);
      }
      make_room(1.4 * font.size);
      put(line, x, y_ += 1.4 * font.size);
      rest = trimmed(rest.substr(line.size()));
    }
    y_ += 5;
  }

  void write(const Report::Row& row) {
    make_room(20);
    stroke({{{0, 0}, {page_width - 2 * margin, 0}}, 0xE3E3E3, 0.5}, margin);
    use(Font{9, 0x555555});
    put(row.name, margin, y_ + 1.4 * 9);
    paragraph(row.text, margin + name_width,
              {.size = row.is_code ? 8.0 : 9.0, .is_code = row.is_code});
  }

  void end_with_signature() {
    constexpr double pitch = (page_width - 2 * margin + 20) / signature_lines.size();
    make_room(90);
    y_ += 70;
    for (double left = margin; const char* line : signature_lines) {
      stroke({{{0, 0}, {pitch - 20, 0}}, 0x555555, 0.6}, left);
      use(Font{8, 0x555555});
      put(line, std::exchange(left, left + pitch), y_ + 11);
    }
    make_room(page_height);
  }

  void stroke(const Figure::Line& line, double left) const {
    cairo_new_path(cairo_.get());
    for (const auto& [x, y] : line.points) cairo_line_to(cairo_.get(), left + x, y_ + y);
    use(line.colour);
    cairo_set_line_width(cairo_.get(), line.width);
    cairo_stroke(cairo_.get());
  }

  /// Two to a row.
  void write(const std::vector<Figure>& figures) {
    for (std::size_t i = 0; i < figures.size(); i += 2) {
      y_ += 10;
      make_room(Figure::height);
      draw(figures[i], margin);
      if (i + 1 < figures.size()) draw(figures[i + 1], page_width - margin - Figure::width);
      y_ += Figure::height;
    }
  }

  void draw(const Figure& figure, double left) const {
    for (const Figure::Line& line : figure.lines) stroke(line, left);
    for (const Figure::Text& word : figure.texts) {
      use(Font{Figure::text_size, word.colour});
      put(word.text, left + word.place[0] - word.alignment * width_of(word.text),
          y_ + word.place[1]);
    }
  }

  std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)> surface_;
  std::unique_ptr<cairo_t, decltype(&cairo_destroy)> cairo_;
  double y_ = margin;
};

}  // namespace

std::optional<std::string> report_pdf(const Report& report) {
  std::string bytes;
  PdfWriter(bytes).write(report);
  return bytes;
}

}  // namespace noisefloor
#else
std::optional<std::string> noisefloor::report_pdf(const Report& /*report*/) { return {}; }
#endif

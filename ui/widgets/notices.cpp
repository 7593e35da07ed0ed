#include "ui/widgets/notices.h"

#include <QBoxLayout>
#include <QMetaMethod>
#include <QPainter>
#include <QPushButton>
#include <QRegularExpression>
#include <QToolButton>

#include "engine/spec/settings.h"
#include "ui/base/setting_names.h"
#include "ui/base/text.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

QString asSentence(QString text) {
  static const QRegularExpression firstWord("^[a-z]+ ");
  if (text.contains(firstWord)) text[0] = text[0].toUpper();
  return text.endsWith('.') || text.endsWith('?') ? text : text + '.';
}

/// One message. If it is too long for a line, it shows its first clause until "More" is pressed.
class NoticeRow : public QWidget {
 public:
  explicit NoticeRow(const Message& message)
      : level_(message.level),
        whole_(asSentence(withSettingNames(message.text))),
        label_(new Label),
        row_(new QHBoxLayout(this)) {
    setAccessibleName(std::array{"Danger", "Success", "Hint"}.at(static_cast<std::size_t>(level_)));
    label_->setWordWrap(true);
    label_->setMinimumWidth(1);
    label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    row_->setContentsMargins(0, 2, 2, 2);
    row_->setSpacing(gap / 2);
    // The sign is drawn over this, which grows with the text.
    row_->addWidget(new Label("    ", Ink::text, 1.7));
    row_->addWidget(label_, 1);
    more_ = addLink("More", [this] {
      isOpen_ = true;
      fit();
    });
    for (const auto& [text, press] : message.buttons) {
      auto* button = new QPushButton(text);
      button->setAutoDefault(false);
      connect(button, &QPushButton::clicked, this, press);
      row_->addWidget(button);
    }
    label_->setText(firstClause());
  }

  QToolButton* addLink(const QString& text, const std::function<void()>& press) {
    auto* link = new QToolButton;
    link->setText(text);
    link->setAutoRaise(true);
    connect(link, &QToolButton::clicked, this, press);
    row_->addWidget(link);
    return link;
  }

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override { fit(); }

  void paintEvent(QPaintEvent* /*event*/) override {
    const auto index = static_cast<std::size_t>(level_);
    const QColor ink = color(std::array{Ink::error, Ink::green, Ink::blue}.at(index));
    QColor tint = ink;
    tint.setAlpha(28);
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(tint);
    painter.drawRoundedRect(rect(), cardRadius, cardRadius);
    const double side = fontMetrics().height();
    QRectF sign(0, 0, side, side);
    sign.moveCenter({label_->x() / 2.0, height() / 2.0});
    painter.setBrush(ink);
    // The shapes differ as well as the colours.
    if (level_ == Message::Level::danger) {
      painter.drawPolygon(QPolygonF{{sign.center().x(), sign.top() - 1},
                                    sign.bottomRight() + QPointF(1, 0),
                                    sign.bottomLeft() - QPointF(1, 0)});
      sign.translate(0, side / 8);
    } else {
      painter.drawEllipse(sign);
    }
    painter.setPen(palette().base().color());
    painter.setFont(scaledFont(font(), 0.85, true));
    painter.drawText(sign, Qt::AlignCenter, std::array{"!", "✓", "i"}.at(index));
  }

 private:
  QString firstClause() const {
    static const QRegularExpression end(R"([.;] (?=(?:[^"]*"[^"]*")*[^"]*$))");
    const qsizetype at = whole_.left(2000).indexOf(end, 20);
    return at < 0 ? whole_ : whole_.left(at) + '.';
  }

  void fit() {
    const int room = label_->width() + (more_->isHidden() ? 0 : more_->width());
    const bool isWhole = isOpen_ || label_->fontMetrics().horizontalAdvance(whole_) < room - gap;
    label_->setText(isWhole ? whole_ : firstClause());
    more_->setVisible(label_->text() != whole_);
  }

  Message::Level level_;
  QString whole_;
  Label* label_;
  QHBoxLayout* row_;
  QToolButton* more_ = nullptr;
  bool isOpen_ = false;
};

}  // namespace

Notices::Notices(int mostShown) : mostShown_(mostShown) {
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(gap / 2);
  hide();
}

void Notices::add(const QString& topic, const Message& message) {
  QList<Message> messages;
  for (const Entry& entry : entries_) {
    if (entry.topic == topic) messages << entry.message;
  }
  set(topic, messages << message);
}

void Notices::set(const QString& topic, const QList<Message>& messages) {
  const auto isAlike = [](const Entry& a, const Entry& b) {
    return a.topic == b.topic && a.message.text == b.message.text;
  };
  QList<Entry> entries;
  for (const Message& message : messages) {
    Entry entry{topic, message};
    const auto matches = std::bind_front(isAlike, entry);
    const auto old = std::ranges::find_if(entries_, matches);
    entry.isClosed = old != entries_.end() && old->isClosed;
    if (!message.text.isEmpty() && std::ranges::none_of(entries, matches)) entries << entry;
  }
  QList<Entry> before = entries_;
  before.removeIf([&](const Entry& entry) { return entry.topic != topic; });
  if (std::ranges::equal(before, entries, isAlike)) return;
  entries_.removeIf([&](const Entry& entry) { return entry.topic == topic; });
  entries_ = entries + entries_;
  showsAll_ = false;
  rebuild();
}

QString Notices::text(std::optional<Message::Level> level) const {
  QStringList lines;
  for (const Entry& entry : entries_) {
    if (entry.message.level == level.value_or(entry.message.level))
      lines << withSettingNames(entry.message.text);
  }
  return lines.join('\n');
}

void Notices::rebuild() {
  while (const std::unique_ptr<QLayoutItem> item{layout()->takeAt(0)}) {
    item->widget()->hide();
    item->widget()->deleteLater();
  }
  QList<Entry> shown;
  for (const Entry& entry : entries_) {
    const auto saysTheSame = [&](const Entry& other) {
      return other.message.text == entry.message.text;
    };
    if (!entry.isClosed && std::ranges::none_of(shown, saysTheSame)) shown << entry;
  }
  std::ranges::stable_sort(shown, {}, [](const Entry& entry) { return entry.message.level; });
  // Even unfolded, the messages must leave room for the page.
  const qsizetype count = std::min<qsizetype>(shown.size(), showsAll_ ? 8 : mostShown_);
  for (qsizetype i = 0; i < count; ++i) {
    Message message = shown[i].message;
    if (const std::string key = settingIn(message.text);
        !key.empty() && message.buttons.empty() &&
        isSignalConnected(QMetaMethod::fromSignal(&Notices::wantsSetting))) {
      message.buttons.append({"Set “" + qs(experiment_setting(key).label) + "”",
                              [this, key] { Q_EMIT wantsSetting(key); }});
    }
    auto* row = new NoticeRow(message);
    if (i + 1 == count && shown.size() > mostShown_) {
      row->addLink(showsAll_ ? "Fewer notices" : QString("+%1 more").arg(shown.size() - count),
                   [this] {
                     showsAll_ = !showsAll_;
                     rebuild();
                   });
    }
    row->addLink("✕",
                 [this, text = message.text] {
                   for (Entry& entry : entries_)
                     entry.isClosed = entry.isClosed || entry.message.text == text;
                   rebuild();
                 })
        ->setAccessibleName("Close this notice");
    layout()->addWidget(row);
  }
  setVisible(count > 0);
}

}  // namespace noisefloor::ui

#include "ui/learn/lesson_card.h"

#include <QAbstractTextDocumentLayout>
#include <QBoxLayout>
#include <QListWidget>
#include <QPushButton>
#include <QTextBrowser>

#include "ui/base/text.h"

namespace noisefloor::ui {
namespace {

/// A lesson may come from anyone, so it loads no picture and opens no link.
class LessonText : public QTextBrowser {
 public:
  LessonText() {
    setOpenLinks(false);
    setFrameShape(NoFrame);
    setFocusPolicy(Qt::TabFocus);
    document()->setDocumentMargin(0);
  }

  QVariant loadResource(int /*type*/, const QUrl& /*name*/) override {
    QImage blank(1, 1, QImage::Format_ARGB32);
    blank.fill(Qt::transparent);
    return blank;
  }
};

/// The last paragraph, if it asks something.
QString questionIn(const QString& markdown) {
  const QString last = markdown.section("\n\n", -1);
  return last.contains('?') && !last.contains("```") ? last : QString();
}

}  // namespace

LessonCard::LessonCard()
    : title_(new Label({}, Ink::text, 1.1, true)),
      progress_(new Label({}, Ink::muted, smallText)),
      text_(new LessonText),
      remark_(new Note(Ink::warning)),
      choices_(new QListWidget),
      back_(new QPushButton("Back")),
      next_(new QPushButton) {
  auto* leave = new QPushButton("Close");
  for (const auto& [widget, name] :
       std::initializer_list<std::pair<QWidget*, const char*>>{{title_, "title"},
                                                               {text_, "text"},
                                                               {remark_, "remark"},
                                                               {choices_, "choices"},
                                                               {back_, "back"},
                                                               {next_, "next"},
                                                               {leave, "close"}})
    widget->setObjectName(QString("lesson.") + name);
  text_->setAccessibleName("The lesson's text");
  choices_->setAccessibleName("Your prediction");
  choices_->setWordWrap(true);
  choices_->setSpacing(2);
  choices_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  choices_->setFocusPolicy(Qt::TabFocus);
  choices_->viewport()->setCursor(Qt::PointingHandCursor);
  choices_->setFrameShape(QFrame::NoFrame);
  choices_->setResizeMode(QListView::Adjust);
  choices_->setAlternatingRowColors(true);
  choices_->setTextElideMode(Qt::ElideNone);
  for (Label* label : {title_, progress_}) label->setWordWrap(true);
  for (QWidget* widget : std::initializer_list<QWidget*>{text_, choices_})
    widget->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  setPrimary(next_);

  auto* titles = new QVBoxLayout;
  titles->setSpacing(0);
  titles->addWidget(title_);
  titles->addWidget(progress_);
  auto* top = new QHBoxLayout;
  top->addLayout(titles, 1);
  for (QPushButton* button : {leave, back_, next_}) {
    button->setFocusPolicy(Qt::TabFocus);
    top->addWidget(button);
  }
  middle_ = new QHBoxLayout;
  middle_->setSpacing(2 * gap);
  middle_->addWidget(text_, 5, Qt::AlignTop);
  middle_->addWidget(choices_, 3, Qt::AlignTop);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(2 * gap, gap, 12, gap);
  column->addLayout(top);
  column->addStretch(2);
  column->addLayout(middle_);
  column->addWidget(remark_);
  column->addStretch(3);
  connect(text_->document()->documentLayout(), &QAbstractTextDocumentLayout::documentSizeChanged,
          this, &LessonCard::fitText, Qt::QueuedConnection);
  hide();

  connect(leave, &QPushButton::clicked, this, &LessonCard::leave);
  connect(back_, &QPushButton::clicked, this, &LessonCard::back);
  connect(next_, &QPushButton::clicked, this, &LessonCard::next);
  for (const auto signal : {&QListWidget::clicked, &QListWidget::activated})
    connect(choices_, signal, this, [this](const QModelIndex& index) { choose(index.row()); });
}

void LessonCard::setFillsPage(bool fillsPage) {
  if (std::exchange(fillsPage_, fillsPage) == fillsPage) return;
  setSizePolicy(QSizePolicy::Preferred,
                fillsPage ? QSizePolicy::Expanding : QSizePolicy::Preferred);
  middle_->setDirection(fillsPage ? QBoxLayout::TopToBottom : QBoxLayout::LeftToRight);
  middle_->setContentsMargins(fillsPage ? QMargins(6 * gap, 0, 6 * gap, 0) : QMargins());
  for (QWidget* widget : std::initializer_list<QWidget*>{text_, choices_})
    widget->setFont(scaledFont(font(), fillsPage ? 1.3 : 1));
}

/// The card is as high as its words need. Only a very long text scrolls.
void LessonCard::fitText() {
  const int most = window()->height() * 2 / 5;
  text_->setFixedHeight(std::min(qCeil(text_->document()->size().height()) + 2, most));
  choices_->doItemsLayout();
  const int rows = choices_->count() == 0
                       ? 0
                       : choices_->visualItemRect(choices_->item(choices_->count() - 1)).bottom() -
                             choices_->visualItemRect(choices_->item(0)).top();
  choices_->setFixedHeight(std::min(rows + gap, most));
}

void LessonCard::open(classroom::Lesson lesson) {
  lesson_ = std::move(lesson);
  results_.assign(lesson_.steps.size(), {});
  enter(0);
}

void LessonCard::leave() {
  if (state_ == State::closed) return;
  setState(State::closed);
  Q_EMIT closed();
}

void LessonCard::enter(std::size_t stepIndex) {
  stepIndex_ = stepIndex;
  predicted_ = -1;
  title_->setText(qs(title()));
  progress_->setText(
      lesson_.steps.size() == 1
          ? ""
          : QString("Step %1 of %2 · ").arg(stepIndex + 1).arg(lesson_.steps.size()) +
                qs(lesson_.title));
  write(qs(step().text));
  remark_->say({});
  choices_->clear();
  for (const auto& choice : step().choices)
    choices_->addItem(QString("%1   %2").arg(choices_->count() + 1).arg(qs(choice.text)));
  choices_->setVisible(choices_->count() > 0);
  setState(State::asking);
  Q_EMIT stepEntered();
  if (step().choices.empty()) next();
}

void LessonCard::setState(State state) {
  state_ = state;
  // The card stays hidden for a saved page, which has settings but no text.
  setVisible(state != State::closed && (lesson_.steps.size() > 1 || !step().text.empty() ||
                                        !step().result.empty() || !step().choices.empty()));
  back_->setEnabled(stepIndex_ > 0);
  next_->setEnabled(state != State::waiting);
  next_->setText(state == State::asking                  ? "Show"
                 : stepIndex_ + 1 < lesson_.steps.size() ? "Next"
                                                         : "Finish");
  QMetaObject::invokeMethod(this, &LessonCard::fitText, Qt::QueuedConnection);
  Q_EMIT stateChanged();
}

void LessonCard::write(const QString& markdown) {
  text_->document()->setMarkdown(
      markdown, {QTextDocument::MarkdownDialectGitHub, QTextDocument::MarkdownNoHTML});
}

void LessonCard::next() {
  if (state_ == State::asking) {
    setState(State::waiting);
    Q_EMIT resultWanted();
  } else if (state_ == State::telling && stepIndex_ + 1 < lesson_.steps.size()) {
    enter(stepIndex_ + 1);
  } else if (state_ == State::telling) {
    Q_EMIT finished();
  }
}

void LessonCard::back() {
  if (state_ != State::closed) enter(stepIndex_ > 0 ? stepIndex_ - 1 : 0);
}

void LessonCard::choose(int number) {
  if (state_ != State::asking || number >= choices_->count()) return;
  choices_->setCurrentRow(predicted_ = number);
  next();
}

void LessonCard::showResult(const classroom::Measures& measures) {
  if (state_ != State::waiting) return;
  results_[stepIndex_] = measures;
  const classroom::Findings findings{
      measures, stepIndex_ > 0 ? results_[stepIndex_ - 1] : classroom::Measures()};
  const QString result = qs(classroom::fill_placeholders(step().result, findings));
  const QString text = qs(step().text);
  write((step().choices.empty() || result.isEmpty() ? text : questionIn(text)) + "\n\n" + result);
  choices_->clearSelection();
  for (int i = 0; const auto& [text, isRight] : step().choices) {
    QListWidgetItem* item = choices_->item(i);
    const bool hasAnswer =
        std::ranges::any_of(step().choices, &classroom::LessonStep::Choice::is_right);
    const bool isWrong = hasAnswer && !isRight && i == predicted_;
    if (isRight || isWrong) item->setText((isRight ? "✓  " : "✗  ") + qs(text));
    item->setForeground(color(isRight ? Ink::green : isWrong ? Ink::error : Ink::muted));
    ++i;
  }
  const bool lacksPrevious = stepIndex_ > 0 && findings.previous.empty();
  for (const classroom::Claim& claim : step().claims) {
    if (!claim.holds(findings) && !lacksPrevious)
      remark_->say("This result is not what the lesson expects, which is " + qs(claim.text()) +
                   '.');
  }
  setState(State::telling);
}

void LessonCard::cancelResult(const QString& reason) {
  if (state_ != State::asking && state_ != State::waiting) return;
  remark_->say(reason);
  setState(State::telling);
}

}  // namespace noisefloor::ui

#include "ui/help/manual_window.h"

#include <QAbstractTextDocumentLayout>
#include <QBoxLayout>
#include <QDir>
#include <QImageReader>
#include <QLineEdit>
#include <QListWidget>
#include <QRegularExpression>
#include <QScrollBar>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>

#include "engine/base/files.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"

namespace noisefloor::ui {
namespace {

constexpr int pictureWidth = 680;

QDir root() { return {qs(resource_folder().string())}; }

/// Empty if there is no such page.
QString markdownOf(const QString& page) {
  QFile file(root().filePath(page));
  return page.endsWith(".md") && file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readAll())
                                                                : QString();
}

QString anchorOf(const QString& heading) {
  static const QRegularExpression signs(R"([^\w -])",
                                        QRegularExpression::UseUnicodePropertiesOption);
  return heading.toLower().remove(signs).replace(' ', '-');
}

/// Each page's title and path. The README's tables give them their order.
QList<std::pair<QString, QString>> manualPages() {
  QList<std::pair<QString, QString>> pages{{"Overview", "README.md"}};
  static const QRegularExpression row(R"(\n\| \[([^\]]+)\]\((docs/[^)]+)\))");
  for (const QRegularExpressionMatch& match : row.globalMatch(markdownOf("README.md")))
    pages.append({match.captured(1), match.captured(2)});
  return pages;
}

/// A title and a link for each section that has all the words. Those with a word in their heading
/// come first.
QList<std::pair<QString, QString>> sectionsWith(const QStringList& words) {
  std::array<QList<std::pair<QString, QString>>, 2> found;
  for (const auto& [title, page] : manualPages()) {
    QTextDocument document;
    document.setMarkdown(markdownOf(page));
    for (QTextBlock block = document.begin(); block.isValid();) {
      const QString heading = block.text();
      const bool isTop = block.blockFormat().headingLevel() < 2;
      QString text = heading;
      for (block = block.next(); block.isValid() && block.blockFormat().headingLevel() == 0;
           block = block.next())
        text += '\n' + block.text();
      const auto isIn = [](const QString& whole) {
        return [&](const QString& word) { return whole.contains(word, Qt::CaseInsensitive); };
      };
      if (std::ranges::all_of(words, isIn(text)))
        found.at(std::ranges::any_of(words, isIn(heading)) ? 0 : 1)
            .append({isTop ? title : title + " › " + heading, page + '#' + anchorOf(heading)});
    }
  }
  return found[0] + found[1];
}

void fitPictures(const QTextBlock& block, const QDir& folder, qreal pixelRatio) {
  QList<QTextFragment> pictures;
  for (auto part = block.begin(); !part.atEnd(); ++part) {
    if (part.fragment().charFormat().isImageFormat()) pictures << part.fragment();
  }
  for (const QTextFragment& picture : pictures) {
    QTextImageFormat format = picture.charFormat().toImageFormat();
    const QImage whole = QImageReader(folder.filePath(format.name())).read();
    if (whole.isNull()) continue;
    const int width = std::min(whole.width(), pictureWidth);
    QTextCursor cursor(block);
    cursor.document()->addResource(
        QTextDocument::ImageResource, QUrl(format.name()),
        whole.scaledToWidth(qRound(width * pixelRatio), Qt::SmoothTransformation));
    format.setWidth(width);
    cursor.setPosition(picture.position());
    cursor.setPosition(picture.position() + picture.length(), QTextCursor::KeepAnchor);
    cursor.setCharFormat(format);
  }
}

}  // namespace

ManualWindow::ManualWindow(QWidget* parent)
    : QDialog(parent), pages_(new QListWidget), text_(new QTextBrowser) {
  setWindowTitle("Manual – Noisefloor");
  pages_->setAccessibleName("Pages");
  pages_->setSpacing(2);
  text_->setObjectName("manual");
  text_->setAccessibleName("Manual");
  text_->setOpenLinks(false);
  auto* search = new QLineEdit;
  search->setObjectName("manual.search");
  search->setAccessibleName("Search the manual");
  search->setPlaceholderText("Search");
  search->setClearButtonEnabled(true);
  addAction("Search", QKeySequence::Find, search, [search] { search->setFocus(); });
  pages_->setObjectName("manual.pages");
  pages_->setWordWrap(true);
  pages_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  list({});
  for (QWidget* widget : std::initializer_list<QWidget*>{search, pages_})
    widget->setFixedWidth(pages_->sizeHintForColumn(0) + 6 * gap);
  auto* side = new QVBoxLayout;
  side->addWidget(search);
  side->addWidget(pages_);
  auto* layout = new QHBoxLayout(this);
  layout->addLayout(side);
  connect(search, &QLineEdit::textChanged, this, &ManualWindow::list);
  connect(search, &QLineEdit::returnPressed, this, [this] { pages_->setCurrentRow(0); });
  layout->addWidget(text_, 1);
  resize(pages_->width() + pictureWidth + 12 * gap, 640);
  connect(pages_, &QListWidget::currentItemChanged, this, [this](const QListWidgetItem* item) {
    if (item != nullptr) showPage(item->data(Qt::UserRole).toString());
  });
  connect(text_, &QTextBrowser::anchorClicked, this, &ManualWindow::follow);
}

void ManualWindow::list(const QString& query) {
  words_ = query.split(' ', Qt::SkipEmptyParts);
  const QSignalBlocker quiet(pages_);
  pages_->clear();
  for (const auto& [title, link] : words_.empty() ? manualPages() : sectionsWith(words_))
    (new QListWidgetItem(title, pages_))->setData(Qt::UserRole, link);
  if (pages_->count() == 0) (new QListWidgetItem("Nothing was found.", pages_))->setFlags({});
  highlight();
}

void ManualWindow::highlight() {
  QList<QTextEdit::ExtraSelection> marks;
  QTextCharFormat marked;
  marked.setBackground(color(Ink::orange));
  marked.setForeground(Qt::black);
  for (const QString& word : words_) {
    for (QTextCursor at = text_->document()->find(word); !at.isNull() && marks.size() < 500;
         at = text_->document()->find(word, at))
      marks.append({at, marked});
  }
  text_->setExtraSelections(marks);
}

void ManualWindow::follow(const QUrl& link) {
  const QString page =
      link.path().isEmpty() ? page_ : QDir::cleanPath(QFileInfo(page_).path() + '/' + link.path());
  showPage(QString(page).remove(QRegularExpression("^resources/")) + '#' + link.fragment());
}

void ManualWindow::showPage(const QString& link) {
  const QString markdown = markdownOf(link.section('#', 0, 0));
  if (markdown.isEmpty()) return;
  page_ = link.section('#', 0, 0);
  const QSignalBlocker quiet(pages_);
  for (int i = 0; i < pages_->count(); ++i) {
    if (pages_->item(i)->data(Qt::UserRole) == page_) pages_->setCurrentRow(i);
  }
  show();
  text_->setMarkdown(markdown);
  typeset(link.section('#', 1));
  highlight();
}

/// Sets the page's margins, tables and picture sizes, and scrolls to the anchor `heading`.
void ManualWindow::typeset(const QString& heading) {
  QTextDocument* document = text_->document();
  document->setDocumentMargin(2 * gap);
  QTextCursor batch(document);
  batch.beginEditBlock();
  for (QTextFrame* frame : document->rootFrame()->childFrames()) {
    auto* table = qobject_cast<QTextTable*>(frame);
    if (table == nullptr) continue;
    QTextTableFormat format = table->format();
    format.setBorderCollapse(true);
    format.setBorderBrush(palette().mid());
    format.setCellPadding(gap / 2.0);
    table->setFormat(format);
  }
  QTextBlock wanted;
  for (QTextBlock block = document->begin(); block.isValid(); block = block.next()) {
    fitPictures(block, QFileInfo(root().filePath(page_)).dir(), devicePixelRatioF());
    QTextBlockFormat format = block.blockFormat();
    format.setNonBreakableLines(false);
    if (format.headingLevel() > 1) format.setTopMargin(2 * gap);
    if (format.headingLevel() > 0 && anchorOf(block.text()) == heading) wanted = block;
    QTextCursor(block).setBlockFormat(format);
  }
  batch.endEditBlock();
  document->documentLayout()->documentSize();
  text_->verticalScrollBar()->setValue(
      wanted.isValid() ? qRound(document->documentLayout()->blockBoundingRect(wanted).top()) : 0);
}

}  // namespace noisefloor::ui

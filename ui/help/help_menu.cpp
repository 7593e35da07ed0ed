#include "ui/help/help_menu.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QSettings>

#include "engine/runs/build_facts.h"
#include "engine/spec/builtin_data.h"
#include "ui/base/text.h"
#include "ui/help/manual_window.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

QString aboutText() {
  QString text = QString("Noisefloor " NOISEFLOOR_VERSION
                         "\nA workbench for training with differential privacy.\n\nQt %1, %2.\n\n"
                         "Its source is under the MIT licence. This window links Qt Charts, so the "
                         "program is under the GNU GPL, version 3.\n\nBuilt-in data:")
                     .arg(qVersion(), qs(build_facts()));
  for (const BuiltinData& data : builtin_data()) {
    if (data.remote.empty()) text += "\n• " + qs(data.credit);
  }
  return text;
}

}  // namespace

void fillHelpMenu(QMenu* menu, QWidget* window, const std::function<QString()>& topic) {
  const auto open = [window, manual = std::make_shared<ManualWindow*>()](const QString& link) {
    if (*manual == nullptr) *manual = new ManualWindow(window);
    (*manual)->showPage(link);
    (*manual)->activateWindow();
  };
  menu->addAction("&Manual", Qt::Key_F1, window, [=] { open(topic()); })->setObjectName("help");
  menu->addAction("What ε &guarantees", window, [=] { open("docs/guarantee.md"); });
  menu->addSeparator();
  menu->addAction("&About Noisefloor", window,
                  [window] { ask(window, QMessageBox::NoIcon, aboutText()); })
      ->setObjectName("about");
}

QWidget* makeFirstRunHint() {
  if (QSettings().value("greeted").toBool()) return nullptr;
  auto* hint = new Card;
  hint->setObjectName("hint");
  auto* text = new Label(
      "Press Run, and drag the noise σ as it trains. Drop a CSV file here to use your own data. F1 "
      "is help.");
  text->setWordWrap(true);
  auto* dismiss = new QPushButton("Got it");
  auto* row = new QHBoxLayout(hint);
  row->setContentsMargins(gap * 3 / 2, gap / 2, gap, gap / 2);
  row->addWidget(text, 1);
  row->addWidget(dismiss);
  QObject::connect(dismiss, &QPushButton::clicked, hint, [hint] {
    QSettings().setValue("greeted", true);
    hint->hide();
  });
  return hint;
}

}  // namespace noisefloor::ui

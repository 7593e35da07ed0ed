#include "ui/help/help_menu.h"

#include "engine/runs/build_facts.h"
#include "engine/spec/builtin_data.h"
#include "ui/base/text.h"
#include "ui/help/manual_window.h"
#include "ui/widgets/dialogs.h"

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
  menu->addAction("A model from your own &table", window, [=] { open("docs/first-model.md"); });
  menu->addAction("&Privacy in plain words", window, [=] { open("docs/privacy.md"); });
  menu->addAction("&Glossary", window, [=] { open("docs/glossary.md"); });
  menu->addSeparator();
  menu->addAction("&About Noisefloor", window,
                  [window] { ask(window, QMessageBox::NoIcon, aboutText()); })
      ->setObjectName("about");
}

}  // namespace noisefloor::ui

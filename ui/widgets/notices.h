#pragma once

#include <functional>
#include <optional>

#include <QWidget>

namespace noisefloor::ui {

struct Message {
  /// In the order in which they are listed.
  enum class Level : std::uint8_t { danger, success, hint };
  struct Button {
    QString text;
    std::function<void()> press;
  };

  Level level = Level::hint;
  QString text;
  QList<Button> buttons;
};

/// A stack of messages, each on one line with the buttons that act on it. If there are many, the
/// least urgent are folded away.
class Notices : public QWidget {
  Q_OBJECT

 public:
  explicit Notices(int mostShown);

  /// Does nothing if the topic has a message with this text already.
  void add(const QString& topic, const Message& message);
  /// Takes the place of the topic's messages. One that the user has closed stays closed.
  void set(const QString& topic, const QList<Message>& messages);

  /// The whole texts of the messages of this level, or of all, with a line for each.
  QString text(std::optional<Message::Level> level = {}) const;

 Q_SIGNALS:
  /// A message that names a setting, and has no button of its own, gets one that emits this.
  void wantsSetting(const std::string& key);

 private:
  struct Entry {
    QString topic;
    Message message;
    bool isClosed = false;
  };

  void rebuild();

  QList<Entry> entries_;
  int mostShown_;
  bool showsAll_ = false;
};

}  // namespace noisefloor::ui

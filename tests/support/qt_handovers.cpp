// Qt's library is not built for the thread sanitizer, which therefore misses the order that a pool
// and a queued call impose. These stand in front of Qt's functions and tell it of that order alone.
#ifdef __SANITIZE_THREAD__
#include <memory>

#include <QCoreApplication>
#include <QThreadPool>
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

namespace {

template <typename Result, typename... Arguments>
Result call_qt(const char* symbol, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, symbol))(arguments...);
}

class Handover : public QRunnable {
 public:
  Handover(QThreadPool* pool, QRunnable* task) : pool_(pool), task_(task) { __tsan_release(this); }

  void run() override {
    __tsan_acquire(this);
    task_->run();
    task_.reset();
    __tsan_release(pool_);
  }

 private:
  QThreadPool* pool_;
  std::unique_ptr<QRunnable> task_;
};

class Deliveries : public QObject {
 public:
  using QObject::QObject;

  bool eventFilter(QObject* receiver, QEvent* event) override {
    if (event->type() == QEvent::MetaCall) __tsan_acquire(receiver);
    return false;
  }
};

void watch_deliveries() { qApp->installEventFilter(new Deliveries(qApp)); }

}  // namespace

Q_COREAPP_STARTUP_FUNCTION(watch_deliveries)

void QThreadPool::start(QRunnable* task, int priority) {
  QRunnable* handed = task->autoDelete() ? new Handover(this, task) : task;
  call_qt<void>("_ZN11QThreadPool5startEP9QRunnablei", this, handed, priority);
}

bool QThreadPool::waitForDone(QDeadlineTimer deadline) {
  const bool is_done =
      call_qt<bool>("_ZN11QThreadPool11waitForDoneE14QDeadlineTimer", this, deadline);
  __tsan_acquire(this);
  return is_done;
}

bool QMetaObject::invokeMethodImpl(QObject* receiver, QtPrivate::QSlotObjectBase* slot,
                                   Qt::ConnectionType type, qsizetype count,
                                   const void* const* values, const char* const* names,
                                   const QtPrivate::QMetaTypeInterface* const* types) {
  __tsan_release(receiver);
  return call_qt<bool>(
      "_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTy"
      "peExPKPKvPKPKcPKPKNS2_18QMetaTypeInterfaceE",
      receiver, slot, type, count, values, names, types);
}
#endif

#include <numbers>

#include "ui/base/text.h"
#include "ui/learn/attack_charts.h"
#include "ui/learn/scene_widget.h"

// The views of the two attacks that guess who was trained on: membership inference and the audit.
namespace noisefloor::ui {
namespace {

using namespace classroom;

class MembershipWidget : public SceneWidget {
 public:
  MembershipWidget()
      : plain_(makeLosses("membership.plain", "Plain model")),
        private_(makeLosses("membership.private", "Private model")),
        roc_(makeRocChart("membership.roc",
                          {{"plain", Ink::red, 2.5}, {"private", Ink::green, 2.5}})) {
    place({plain_, private_, roc_});
    for (ChartView* view : {plain_, private_, roc_})
      view->edit().placeholder = "No attack has run yet.";
  }

  Summary display(const Scene& /*scene*/, const SceneResult& result) override {
    const auto& attack = std::get<audit::Membership>(result);
    for (const auto& [view, model] :
         {std::pair(plain_, &attack.plain), {private_, &attack.with_privacy}}) {
      const Evaluation& test = model->evaluation;
      view->edit().caption = std::isnan(test.accuracy) ? "RMSE " + numberText(test.rmse, 3)
                                                       : percentText(test.accuracy, 0) + " right";
      showHistograms(*view, model->losses, 1e-6, 100);
    }
    showRocs(*roc_, {attack.plain.roc, attack.with_privacy.roc}, attack.bound);
    const Measures measures = measure(result);
    return {QString("AUC %1 on the plain model, and %2 on the private one")
                .arg(qs(find_measure(measures, "plain_auc").text),
                     qs(find_measure(measures, "private_auc").text)),
            qs(membership_in_words(measures))};
  }

  Summary clear() override {
    for (ChartView* view : {plain_, private_, roc_}) clearChart(*view);
    return {"Who was trained on?",
            "Trains a plain and a private model, and accuses the records with the lowest loss. "
            "What it shows is outside ε."};
  }

 private:
  static ChartView* makeLosses(const char* name, const QString& title) {
    return makeSpreadChart(name, title, {.title = "loss", .isLog = true}, "% of records", "members",
                           "non-members");
  }

  ChartView* plain_;
  ChartView* private_;
  ChartView* roc_;
};

class AuditWidget : public SceneWidget {
 public:
  AuditWidget()
      : scores_(makeSpreadChart("audit.scores", "The canaries' scores",
                                {.title = "log likelihood ratio"}, "% of canaries", "trained on",
                                "left out")),
        roc_(makeRocChart("audit.roc", {{"canaries", Ink::green, 2.5},
                                        {"refuted limit", Ink::orange, 1.5, Qt::DashLine}})),
        guesses_(new ChartView({.title = "A guess about every canary",
                                .x = {.title = "right guesses"},
                                .y = {.title = "chance (%)", .least = 0},
                                .series = {{"if the claim is true", Ink::text, 1.5}}})) {
    guesses_->setObjectName("audit.guesses");
    place({scores_, roc_, guesses_});
    for (ChartView* view : {scores_, roc_, guesses_})
      view->edit().placeholder = "No audit has run yet.";
  }

  Summary display(const Scene& /*scene*/, const SceneResult& result) override {
    const auto& found = std::get<audit::CanaryAudit>(result);
    std::vector<double> all = found.scores.members;
    all.insert(all.end(), found.scores.others.begin(), found.scores.others.end());
    std::ranges::sort(all);
    const std::size_t outliers = all.size() / 500;
    showHistograms(*scores_, found.scores, all[outliers], all[all.size() - 1 - outliers]);
    // The limit of an (ε, δ) guarantee at the lower bound, which the attack has passed.
    const double corner = (1 - found.delta) / (1 + std::exp(found.guesses.epsilon));
    const audit::Roc proved{{0, found.delta}, {corner, 1 - corner}, {1 - found.delta, 1}};
    roc_->edit().caption = "the attack passes the limit for ε = " +
                           qs(find_measure(measure(result), "epsilon_lower_bound").text);
    showRocs(*roc_, {audit::measured_roc(found.scores), proved}, found.bound);
    showGuesses(found.curve);
    return {qs(found.headline()).chopped(1), qs(found.verdict())};
  }

  Summary clear() override {
    for (ChartView* view : {scores_, roc_, guesses_}) clearChart(*view);
    return {"Is the claimed ε true?",
            "Trains once with half of the canaries, and guesses which half. Too many right "
            "guesses refute the claim."};
  }

 private:
  void showGuesses(const audit::CurveTest& test) {
    const auto right = static_cast<double>(test.right);
    const double wrongShare = 1 - test.expected / static_cast<double>(test.guesses);
    const double spread = std::max(std::sqrt(test.expected * wrongShare), 0.4);
    QList<QPointF> bell{{std::min(right, test.expected) - 5 * spread, 0}};
    for (int tenth = -40; tenth <= 40; ++tenth) {
      const double z = tenth / 10.0;
      bell.append({test.expected + z * spread,
                   100 * std::exp(-z * z / 2) / (spread * std::sqrt(2 * std::numbers::pi))});
    }
    bell.append({std::max(right, test.expected) + 5 * spread, 0});
    Chart& chart = guesses_->edit();
    chart.series.front().trace.assign(bell);
    chart.level = Level{.value = right, .label = "the attacker", .isVertical = true};
    chart.marks = {{static_cast<double>(test.allowed), "allowed"}};
    guesses_->refresh();
  }

  ChartView* scores_;
  ChartView* roc_;
  ChartView* guesses_;
};

}  // namespace

SceneWidget* makeMembershipWidget() { return new MembershipWidget; }
SceneWidget* makeAuditWidget() { return new AuditWidget; }

}  // namespace noisefloor::ui

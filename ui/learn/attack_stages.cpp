#include "ui/learn/attack_charts.h"
#include "ui/learn/stage.h"
#include "ui/text.h"

// The two attacks that guess who was trained on.
namespace noisefloor::ui {
namespace {

using namespace classroom;

class MembershipStage : public Stage {
 public:
  MembershipStage()
      : plain_(makeLosses("membership.plain", "Plain model")),
        guarded_(makeLosses("membership.private", "Private model")),
        roc_(makeRocChart("membership.roc",
                          {{"plain", Ink::red, 2.5}, {"private", Ink::green, 2.5}})) {
    place({plain_, guarded_, roc_});
    for (ChartView* view : {plain_, guarded_, roc_})
      view->edit().placeholder = "No attack has run yet.";
  }

  Words display(const Scene& /*scene*/, const Showing& showing) override {
    const auto& attack = std::get<audit::Membership>(showing);
    for (const auto& [view, model] :
         {std::pair(plain_, &attack.plain), {guarded_, &attack.guarded}}) {
      const Evaluation& test = model->evaluation;
      view->edit().caption = std::isnan(test.accuracy) ? "RMSE " + numberText(test.rmse, 3)
                                                       : percentText(test.accuracy, 0) + " right";
      showHistograms(*view, model->losses, 1e-6, 100);
    }
    showRocs(*roc_, {attack.plain.roc, attack.guarded.roc}, attack.bound);
    const Measures measures = measure(showing);
    return {QString("AUC %1 on the plain model, and %2 on the private one")
                .arg(qs(find_measure(measures, "plain_auc").text),
                     qs(find_measure(measures, "private_auc").text)),
            qs(membership_in_words(measures))};
  }

  Words clear() override {
    for (ChartView* view : {plain_, guarded_, roc_}) clearChart(*view);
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
  ChartView* guarded_;
  ChartView* roc_;
};

class AuditStage : public Stage {
 public:
  AuditStage()
      : scores_(makeSpreadChart("audit.scores", "The canaries' scores",
                                {.title = "log likelihood ratio"}, "% of canaries", "trained on",
                                "left out")),
        roc_(makeRocChart("audit.roc", {{"canaries", Ink::green, 2.5}})) {
    place({scores_, roc_});
    for (ChartView* view : {scores_, roc_}) view->edit().placeholder = "No audit has run yet.";
  }

  Words display(const Scene& /*scene*/, const Showing& showing) override {
    const auto& found = std::get<audit::CanaryAudit>(showing);
    std::vector<double> all = found.scores.members;
    all.insert(all.end(), found.scores.others.begin(), found.scores.others.end());
    std::ranges::sort(all);
    const std::size_t strays = all.size() / 500;
    showHistograms(*scores_, found.scores, all[strays], all[all.size() - 1 - strays]);
    showRocs(*roc_, {audit::measured_roc(found.scores)}, found.bound);
    return {qs(found.headline()).chopped(1), qs(found.verdict())};
  }

  Words clear() override {
    for (ChartView* view : {scores_, roc_}) clearChart(*view);
    return {"Is the claimed ε true?",
            "Trains once with half of the canaries, guesses which half, and turns the right "
            "guesses into a lower bound on ε."};
  }

 private:
  ChartView* scores_;
  ChartView* roc_;
};

}  // namespace

Stage* makeMembershipStage() { return new MembershipStage; }
Stage* makeAuditStage() { return new AuditStage; }

}  // namespace noisefloor::ui

#include "ui/base/text.h"
#include "ui/learn/attack_charts.h"
#include "ui/learn/scene_widget.h"

namespace noisefloor::ui {
namespace {

using namespace classroom;

class WorldsWidget : public SceneWidget {
 public:
  WorldsWidget()
      : outputs_(makeSpreadChart("worlds.outputs", "The output in two worlds",
                                 {.title = "noisy sum along the person's gradient"}, "density",
                                 "with the person", "without")),
        roc_(makeRocChart("worlds.roc",
                          {{"attack", Ink::green, 4}, {"limit from ε", Ink::purple, 2}})) {
    place({outputs_, roc_});
    roc_->edit().series[2].name = "exact limit";
    connect(outputs_, &ChartView::levelDragged, this, [this](double output) {
      const Setting& range = controls(View::worlds).back();
      Q_EMIT edited(range.key, std::clamp(std::round(100 * output / deviation_) / 100, range.least,
                                          range.most));
    });
  }

  Summary display(const Scene& scene, const SceneResult& result) override {
    // The threshold is cheap to apply, so it comes from the scene and does not wait for a new
    // result.
    TwoWorlds worlds = std::get<TwoWorlds>(result);
    worlds.threshold = scene["threshold"];
    deviation_ = worlds.deviation;

    constexpr int points = 400;
    const auto likely = std::ranges::find_if(worlds.with_person.rbegin(), worlds.with_person.rend(),
                                             [](const auto& part) { return part.chance > 1e-4; });
    const double low = std::min(-4.0, worlds.threshold);
    const double high = std::max(likely->centre + 4, worlds.threshold);
    std::array<QList<QPointF>, 2> densities;
    audit::Roc curve{{0, 0}};
    for (int i = 0; i <= points; ++i) {
      const double at = std::lerp(low, high, static_cast<double>(i) / points);
      densities[0].append({at * deviation_, worlds.density_with(at) / deviation_});
      densities[1].append({at * deviation_, TwoWorlds::density_without(at) / deviation_});
      const double falling = 6 - 12.0 * i / points;
      curve.push_back({TwoWorlds::accused(falling), worlds.found(falling)});
    }
    Chart& chart = outputs_->edit();
    for (std::size_t i = 0; i < densities.size(); ++i) {
      chart.series[i].trace.assign(densities.at(i));
      chart.series[i].filledFrom = worlds.threshold * deviation_;
    }
    chart.level = Level{worlds.threshold * deviation_,
                        "accuse above " + numberText(worlds.threshold, 3) + " s.d.", true, true};
    outputs_->refresh();
    roc_->edit().marker =
        QPointF(TwoWorlds::accused(worlds.threshold), worlds.found(worlds.threshold));
    const double corner = (1 - worlds.delta) / (1 + std::exp(worlds.epsilon[0]));
    const audit::Roc allowed{
        {0, worlds.delta}, {corner, 1 - corner}, {1 - worlds.delta, 1}, {1, 1}};
    showRocs(*roc_, {curve, allowed}, audit::bounding_roc(worlds.profile));

    const Measures measures = measure(worlds);
    const auto text = [&](const char* name) { return qs(find_measure(measures, name).text); };
    return {
        QString("The attacker finds %1 of members, and wrongly accuses %2 of non-members")
            .arg(text("found"), text("accused")),
        QString("This is ε = %1 at δ = %2. With that many wrong accusations, ε promises that at "
                "most %3 of members are found. For this noise, the true limit is %4.")
            .arg(text("epsilon"), numberText(worlds.delta), text("allowed_by_epsilon"),
                 text("found_at_most"))};
  }

  Summary clear() override {
    clearChart(*outputs_);
    clearChart(*roc_);
    return {"Two worlds", "They differ by one person. Can an attacker tell which one this is?"};
  }

 private:
  ChartView* outputs_;
  ChartView* roc_;
  double deviation_ = 1;
};

}  // namespace

SceneWidget* makeWorldsWidget() { return new WorldsWidget; }

}  // namespace noisefloor::ui

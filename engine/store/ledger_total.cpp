#include <set>

#include "engine/accounting/rdp.h"
#include "engine/base/text.h"
#include "engine/store/ledger.h"

// What the runs in a ledger have spent together.
namespace noisefloor {
namespace {

/// The one charged run, if its own ε is the total.
const Ledger::Charge* only_charge(const Ledger& ledger) {
  if (ledger.charged_runs() != 1) return nullptr;
  const Ledger::Charge& only = *std::ranges::find_if(ledger.charges, &Ledger::Charge::is_charged);
  return only.delta <= (ledger.cap ? ledger.delta : 1) ? &only : nullptr;
}

/// The δ for converting Rényi divergences to ε. If any run prepared private records, the other half
/// of δ is reserved for the thresholded queries of all runs.
double renyi_delta(const Ledger& ledger) {
  const auto prepares = [](const Ledger::Charge& charge) { return charge.count_epsilon > 0; };
  return std::ranges::any_of(ledger.charges, prepares) ? ledger.delta / 2 : ledger.delta;
}

}  // namespace

std::int64_t Ledger::charged_runs() const {
  return std::ranges::count_if(charges, &Charge::is_charged);
}

double Ledger::spent() const {
  if (!order || charged_runs() == 0) return 0;
  if (const Charge* only = only_charge(*this)) return only->epsilon;
  double divergence = 0;
  for (const Charge& charge : charges) {
    const double at = std::max(*order, charge.least_order);
    // A pure ε bounds the divergence by itself, and by α·ε²/2 (Bun and Steinke 2016).
    divergence +=
        charge.count_epsilon * std::min(*order * charge.count_epsilon / 2, 1.0) +
        std::max(renyi_divergence(charge.history, at), renyi_divergence(charge.scores_history, at));
  }
  return std::max(renyi_to_epsilon(divergence, *order, renyi_delta(*this)), 0.0);
}

double Ledger::spent_delta() const {
  if (const Charge* only = only_charge(*this)) return only->delta;
  // Ledgers that were joined may have spent more on thresholds than either kept for them.
  double total = renyi_delta(*this);
  for (const Charge& charge : charges) total += charge.threshold_delta;
  return std::max(total, delta);
}

std::string Ledger::caveats() const {
  std::string text;
  if (const std::int64_t narrow = std::ranges::count_if(charges, &Charge::is_narrow); narrow > 0)
    text += fmt::format(
        " An earlier version made {} of them, and covered only their training rows.", narrow);
  std::set<std::string> persons;
  std::set<bool> coverages;
  for (const Charge& charge : charges) {
    if (!charge.is_charged()) continue;
    persons.insert(charge.person);
    if (!charge.is_narrow()) coverages.insert(charge.covers_all);
  }
  if (persons.size() > 1)
    text +=
        " Its runs did not all tell people apart in the same way, so the total holds only for "
        "those who have one row.";
  if (coverages.size() > 1)
    text +=
        " Some of its runs took records as public, and the total does not hold for those records.";
  return text;
}

std::string Ledger::describe() const {
  std::string text =
      fmt::format("The total of {} is ε = {} at δ = {}", counted(charged_runs(), "charged run"),
                  format_epsilon(spent()), format_number(spent_delta()));
  text += cap ? fmt::format(", of a cap of {}.", format_number(*cap)) : ", and there is no cap.";
  text += caveats();
  if (const std::int64_t explored = std::ssize(charges) - charged_runs(); explored > 0)
    text += fmt::format(" It lists {} without a charge, because such runs stay on your computer.",
                        counted(explored, "Explore run"));
  return text;
}

}  // namespace noisefloor

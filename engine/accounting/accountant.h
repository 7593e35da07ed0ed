#pragma once

#include "engine/accounting/prv.h"

namespace noisefloor {

enum class Accountant { prv, rdp, gdp };

Accountant parse_accountant(std::string_view name);
std::string_view accountant_name(Accountant accountant);

/// ε at `delta` for adding or removing one record: an upper bound by PRV and RDP, an estimate by
/// GDP. It is infinite if a step has no noise.
double epsilon(const History& history, double delta, Accountant accountant = Accountant::prv,
               Effort effort = Effort::full);

/// A warning if δ is not below 1/records; otherwise empty.
std::string delta_warning(double delta, std::int64_t records);

}  // namespace noisefloor

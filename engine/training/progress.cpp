#include "engine/training/progress.h"

#include <c10/util/Exception.h>

#include "engine/base/text.h"

namespace noisefloor {

std::string SweepProgress::describe() const {
  return fmt::format(
      "trial {} of {} ({}){}", trial + 1, trials, point,
      std::isnan(seconds_left) ? "" : ", " + format_duration(seconds_left) + " left");
}

bool is_last(const Progress& progress) {
  if (const auto* sweep = std::get_if<SweepProgress>(&progress))
    return sweep->state != SweepProgress::State::running;
  return std::holds_alternative<RunResult>(progress) || std::holds_alternative<Failure>(progress) ||
         std::holds_alternative<Abandoned>(progress);
}

Failure current_failure() {
  const std::string advice =
      "out of memory; use a smaller model, a smaller training.physical_batch_size or fewer threads";
  try {
    throw;
  } catch (const TableError& error) {
    return {error.what(), error.key(), true, error.survey};
  } catch (const InputError& error) {
    return {error.what(), error.key(), true};
  } catch (const std::bad_alloc&) {
    return {advice};
  } catch (const c10::OutOfMemoryError&) {
    return {"the GPU is " + advice};
  } catch (const c10::Error& error) {
    const std::string message = error.what_without_backtrace();
    return {message.find("can't allocate memory") != std::string::npos ? advice : message};
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

}  // namespace noisefloor

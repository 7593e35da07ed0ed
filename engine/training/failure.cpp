#include "engine/training/failure.h"

#include <c10/util/Exception.h>

namespace noisefloor {

Failure current_failure() {
  const std::string advice =
      "out of memory; use a smaller model, a smaller training.physical_batch_size or fewer threads";
  try {
    throw;
  } catch (const TableError& error) {
    return {error.what(), error.key(), true, error.profile};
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

#pragma once

#include <functional>
#include <string>

#include "runtime/log.hpp"
#include "runtime/loop.hpp"
#include "runtime/metrics.hpp"
#include "runtime/task.hpp"

// One thread serves every node, so an exception that nobody catches would end all their drains. Whatever works on one
// node, key or message catches its own, tells Loop::on_task_failure, and tries again.
namespace lifeboat {

// Has each such failure logged and counted. `metrics` must outlive the loop's tasks.
void report_task_failures(Loop& loop, Log log, Metrics& metrics);

// Runs the task that `start` makes, and after an exception and a pause a new one, until one finishes.
Task<> retry_on_exception(Loop& loop, std::string subject, std::function<Task<>()> start);

}  // namespace lifeboat

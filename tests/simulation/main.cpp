#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <set>
#include <span>

#include "core/base/text.hpp"
#include "runtime/files.hpp"
#include "world.hpp"

namespace lifeboat::simulation {
namespace {

constexpr std::string_view usage =
    R"(simulator SEED [COUNT]   Run that many seeds from SEED on, and print those that break a promise.
                         How many deadlines were judged, and why the rest were not, goes to standard error
simulator --trace SEED   Run one, and print all that happens
simulator --forge ...    Either of those, with one node that writes forged annotations, which may harm only itself
simulator --guard ...    Any of those, with the eviction guard, and with other tools that drain nodes
simulator --stages FILE  Run a written scenario, and print the cluster's state before each happening and at its relief
)";

std::array<char, 64> last_words{};

extern "C" void say_last_words(int number) {
  static_cast<void>(::write(STDOUT_FILENO, last_words.data(), std::string_view(last_words.data()).size()));
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

bool keeps_promises(const World& world, std::string_view run) {
  if (const auto& breach = world.breach()) {
    fmt::print("{} breaks promise {} at {:.3f} s: {}\n", run, breach->promise, seconds_of(breach->time), breach->what);
    static_cast<void>(std::fflush(stdout));
  }
  return !world.breach();
}

bool run_seed(std::uint64_t seed, Extras extras, bool traces, Tally& deadlines) {
  *fmt::format_to(last_words.data(), "seed {} crashes\n", seed) = '\0';
  const json::value scenario = generate_scenario(seed, extras);
  if (traces) {
    fmt::print("{}\n", to_json(scenario));
  }
  World world(Scenario::read(JsonView(scenario)), seed, traces);
  world.run_until_settled();
  for (const auto& [outcome, count] : world.deadlines()) {
    deadlines[outcome] += count;
  }
  return keeps_promises(world, fmt::format("seed {}", seed));
}

bool run_stages(const std::string& path) {
  const json::value document = parse_json(read_file(path).value()).value();
  const Scenario scenario = Scenario::read(JsonView(document));
  std::set<Duration> stages = {scenario.relief};
  std::ranges::for_each(scenario.happenings, [&](const Happening& each) { stages.insert(each.at); });
  World world(scenario, 0, false);
  for (const Duration stage : stages) {
    world.run_until(Timeline::start + stage - 1ms);
    fmt::print("{}\n", to_json(world.outcome()));
  }
  world.run_until_settled();
  return keeps_promises(world, path);
}

int run(std::vector<std::string> arguments) {
  const Extras extras{.has_forger = std::erase(arguments, "--forge") > 0,
                      .has_guard = std::erase(arguments, "--guard") > 0};
  const auto number = [&](std::size_t index, std::int64_t fallback) {
    return index < arguments.size() ? parse_integer(arguments[index]).value_or(-1) : fallback;
  };
  if (arguments.size() == 2 && arguments[0] == "--stages") {
    return run_stages(arguments[1]) ? 0 : 1;
  }
  const bool traces = !arguments.empty() && arguments[0] == "--trace";
  const std::int64_t first = number(traces ? 1 : 0, -1);
  const std::int64_t count = traces ? 1 : number(1, 1);
  if (first < 0 || count < 1 || arguments.size() > 2) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  bool all_kept = true;
  Tally deadlines;
  for (std::int64_t seed = first; seed < first + count; ++seed) {
    all_kept = run_seed(static_cast<std::uint64_t>(seed), extras, traces, deadlines) && all_kept;
  }
  if (count > 1) {
    fmt::print(stderr, "Deadlines: {}\n", to_json(json::object(deadlines.begin(), deadlines.end())));
  }
  return all_kept ? 0 : 1;
}

}  // namespace
}  // namespace lifeboat::simulation

// NOLINTNEXTLINE(bugprone-exception-escape): one ends in SIGABRT, which names the seed.
int main(int count, char** values) {
  for (const int number : {SIGABRT, SIGSEGV}) {
    static_cast<void>(std::signal(number, lifeboat::simulation::say_last_words));
  }
  const std::span arguments(values + 1, values + count);
  return lifeboat::simulation::run({arguments.begin(), arguments.end()});
}

#include "process.hpp"

#include <cstdlib>

#include "app/agent.hpp"
#include "app/arguments.hpp"
#include "app/controller.hpp"

namespace lifeboat::simulation {
namespace {

constexpr Instant first_instant{24h};
// For the Lease to run out, and for the messages that the dead one's polls have taken to come back.
constexpr Duration time_to_take_over = 20s;

std::string loopback(std::uint16_t port) { return fmt::format("http://127.0.0.1:{}", port); }

Task<> resign(app::Controller& controller, bool& has_stopped) {
  co_await controller.stop();
  has_stopped = true;
}

Task<> answer_review(guard::EvictionGuard& guard, std::string body, std::function<void(JsonView)> on_answer) {
  const json::value answer = parse_json((co_await guard.answer(std::move(body))).value()).value();
  on_answer(JsonView(answer));
}

}  // namespace

struct Process::Life {
  explicit Life(Loop& loop) : tasks(loop), reviews(loop) {}

  InstanceFacts facts;
  std::unique_ptr<kube::Client> client;
  std::unique_ptr<app::Controller> controller;
  std::unique_ptr<app::Agent> agent;
  bool has_stopped = false;
  Duration time_down{};
  TaskGroup tasks;
  TaskGroup reviews;
};

Process::Process(const Dependencies& dependencies, std::string name, const Instance* instance)
    : around_(dependencies), name_(std::move(name)), instance_(instance), wire_(dependencies, *this, name_, instance) {
  wire_.on_crash = [this] { crash(around_.timeline.dice.between(0s, 10s)); };
}

Process::~Process() = default;

Instant Process::now() const { return first_instant + (around_.timeline.now() - Timeline::start); }

std::vector<std::string> Process::arguments() const {
  const Scenario& scenario = around_.scenario;
  std::vector<std::string> all = scenario.policy_flags;
  all.insert(all.end(),
             {"--metadata-url=" + loopback(Wire::metadata_port), "--aws-endpoint=" + loopback(Wire::aws_port),
              "--aws-region=us-east-1", "--pod-namespace=lifeboat", "--pod-name=" + name_});
  if (instance_ != nullptr) {
    all.push_back("--node-name=" + instance_->node);
    all.push_back(fmt::format("--report-only={}", scenario.agents == "report-only"));
    return all;
  }
  all.insert(all.end(), scenario.controller_flags.begin(), scenario.controller_flags.end());
  if (scenario.queue) {
    all.push_back("--queue-url=" + loopback(Wire::aws_port) + "/123456789012/queue");
  }
  return all;
}

void Process::start() {
  static const Environment environment{.variables = {{"AWS_EC2_METADATA_DISABLED", "true"},
                                                     {"AWS_ACCESS_KEY_ID", "testing"},
                                                     {"AWS_SECRET_ACCESS_KEY", "testing"}}};
  const Log log([this](Level level, std::string_view message, const Fields& fields) {
    if (around_.timeline.traces() && level > Level::Debug) {
      std::string line(message);
      std::ranges::for_each(fields, [&](const Field& each) { line += fmt::format(" {}={}", each.key, each.value); });
      around_.timeline.trace(name_, line);
    }
  });
  const app::Settings settings = app::parse_settings(arguments(), environment).value();
  wire_.is_dying = false;
  life_ = std::make_unique<Life>(static_cast<Loop&>(*this));
  life_->client =
      kube::Client::create(*this, wire_, {.endpoint = {.url = net::parse_url(loopback(Wire::api_port)).value()}})
          .value();
  if (instance_ == nullptr) {
    life_->controller = app::Controller::create(*life_->client, wire_, settings, environment, log, {}).value();
  } else {
    life_->agent = std::make_unique<app::Agent>(*life_->client, wire_.open({.url = settings.aws.metadata_url}).value(),
                                                settings, log, WebhookSender(), life_->facts);
  }
}

Time Process::run() {
  const Time time = around_.timeline.now();
  if (instance_ != nullptr && instance_->silent_since) {
    life_.reset();
    return Time::max();
  }
  if (time < paused_until_) {
    return paused_until_;
  }
  if (!life_) {
    start();
  }
  constexpr int max_batches = 10'000;
  for (int batch = 0; batch < max_batches; ++batch) {
    const auto next = run_due();
    if (life_->has_stopped) {
      crash(life_->time_down);
      return paused_until_;
    }
    if (!next || *next > now()) {
      return next ? time + std::chrono::ceil<Duration>(*next - now()) : Time::max();
    }
  }
  fmt::print(stderr, "{} is spinning\n", name_);
  std::abort();
}

bool Process::review(std::string body, std::function<void(JsonView)> on_answer) {
  if (life_) {
    life_->reviews.spawn(answer_review(*life_->controller->eviction_guard(), std::move(body), std::move(on_answer)));
  }
  return life_ != nullptr;
}

void Process::crash(Duration time_down) {
  around_.timeline.trace(name_, "has ended");
  life_.reset();
  freeze(time_down);
  // However soon it is back, it does not lead, though its last renewal of the Lease may still look fresh.
  around_.facts.hinder(name_, instance_ == nullptr ? 2s : 0s);
}

void Process::stop(Duration time_down) {
  if (!life_ || !life_->controller) {
    crash(time_down);
  } else if (life_->tasks.size() == 0) {
    around_.facts.excuse(time_to_take_over);
    around_.facts.hinder(name_, 2s);
    life_->time_down = time_down;
    life_->tasks.spawn(resign(*life_->controller, life_->has_stopped));
  }
}

void Process::freeze(Duration length) {
  paused_until_ = std::max(paused_until_, around_.timeline.now() + length);
  around_.facts.excuse(length + (instance_ == nullptr ? time_to_take_over : 0s));
  around_.facts.hinder(name_, length);
}

}  // namespace lifeboat::simulation

#include "wire.hpp"

#include <fmt/core.h>

namespace lifeboat::simulation {

enum class Wire::Fault : std::uint8_t {
  None,
  // These come back at once, and Lifeboat must keep every promise through them.
  Reset,
  ResetAfterwards,
  Conflict,
  Throttled,
  ServerError,
  ServerErrorAfterwards,
  Expired,
  WrongDate,
  Repeated,
  BreaksLater,
  // These take time, which Lifeboat is excused.
  Slow,
  RequestLost,
  ReplyLost,
  Crash,
  CrashAfterwards,
};

namespace {

// By then HTTP/2's pings have found the connection dead.
constexpr Duration longest_hang = 15s;
constexpr Duration time_to_regain_lease = 20s;
constexpr Duration slow_reply = 6s;

bool is_watch(const net::Request& request) { return request.target.contains("watch=true"); }

// What the same call has in common each time.
std::string subject_of(const net::Request& request) {
  if (request.target == "/") {
    return request.body.starts_with('{') ? request.headers.at(1).second
                                         : request.body.substr(0, request.body.find('&'));
  }
  return request.target.substr(0, request.target.find('?'));
}

}  // namespace

struct Wire::Inbox {
  Signal signal;
  std::string stream_path;  // Empty unless it is a watch.
  Time last_arrival;
  std::deque<std::string> pieces;
  std::optional<Result<net::Response>> outcome;
};

class Wire::Client final : public net::HttpClient {
 public:
  Client(Wire& wire, std::uint16_t port) : wire_(wire), port_(port) {}
  Task<Result<net::Response>> send(net::Request request) override { return wire_.send(port_, std::move(request)); }

 private:
  Wire& wire_;
  std::uint16_t port_;
};

Result<std::shared_ptr<net::HttpClient>> Wire::open(const net::Endpoint& endpoint) {
  return std::make_shared<Client>(*this, endpoint.url.port);
}

void Wire::cut_off(Duration length) {
  cut_off_until_ = std::max(cut_off_until_, around_.timeline.now() + length);
  around_.facts.excuse(length + time_to_regain_lease);
  around_.facts.hinder(name_, length);
}

void Wire::stall(std::string kind, Duration length) {
  const Time now = around_.timeline.now();
  stalled_since_ = now < stalled_until_ ? stalled_since_ : now;
  stalled_until_ = std::max(stalled_until_, now + length);
  stalled_kind_ = std::move(kind);
  around_.facts.excuse(stalled_until_ - now);
  around_.facts.hinder(name_, stalled_until_ - now);
}

void Wire::slow_down(Duration length) {
  slow_until_ = std::max(slow_until_, around_.timeline.now() + length);
  around_.facts.excuse(length + (2 * slow_reply) + time_to_regain_lease);
  around_.facts.hinder(name_, length + slow_reply);
  around_.facts.hinder("slow guards", length + slow_reply);
}

bool Wire::is_stalled(std::string_view path) const {
  return around_.timeline.now() < stalled_until_ && !path.empty() && path.ends_with(stalled_kind_);
}

Task<Result<net::Response>> Wire::send(std::uint16_t port, net::Request request) {
  if (port == metadata_port) {
    const Fault fault = choose_fault(port, request);
    co_return fault > Fault::None&& fault < Fault::Slow ? net::Response{.status = 503}
                                                        : AwsApi::read_metadata(*instance_, request.target);
  }
  const Instant limit = loop_.now() + request.timeout;
  const auto exchange = std::make_shared<Exchange>(Exchange{.client = name_, .request = std::move(request)});
  const OnExit give_up([&] { exchange->is_awaited = false; });
  const std::shared_ptr<Inbox> inbox(
      new Inbox{.signal = Signal(loop_), .stream_path = is_watch(exchange->request) ? exchange->path() : ""});
  dispatch(port, exchange, inbox);
  for (; loop_.now() < limit; co_await inbox->signal.wait_until(limit)) {
    for (const std::string& piece : std::exchange(inbox->pieces, {})) {
      if (const auto taken = exchange->request.on_body(piece); !taken) {
        co_return std::unexpected(taken.error());
      }
    }
    if (inbox->outcome && exchange->request.on_body && *inbox->outcome && (*inbox->outcome)->status == 200) {
      if (const auto taken = exchange->request.on_body((*inbox->outcome)->body); !taken) {
        co_return std::unexpected(taken.error());
      }
    }
    if (inbox->outcome) {
      co_return std::move(*inbox->outcome);
    }
  }
  co_return fail("timed out");
}

Wire::Fault Wire::choose_fault(std::uint16_t port, const net::Request& request) {
  using enum Fault;
  Timeline& timeline = around_.timeline;
  // Polls are most requests, and at the same rate would leave no moment undisturbed.
  const bool is_poll = port == metadata_port || request.target.contains("/leases");
  if (timeline.now() >= Timeline::start + around_.scenario.calm ||
      !timeline.dice.chance(around_.scenario.noise / (is_poll ? 20 : 1))) {
    return None;
  }
  const auto among = [&](Fault first, Fault last) {
    return static_cast<Fault>(timeline.dice.between(std::to_underlying(first), std::to_underlying(last)));
  };
  if (timeline.dice.chance(0.15)) {
    return among(Slow, CrashAfterwards);
  }
  // More errors than this for one call would be an outage.
  std::deque<Time>& errors = recent_errors_[subject_of(request)];
  std::erase_if(errors, [&](Time each) { return each + 30s < timeline.now(); });
  if (errors.size() >= 2) {
    return None;
  }
  errors.push_back(timeline.now());
  const Fault fault = among(Reset, BreaksLater);
  const bool fits =
      is_watch(request) ? fault != Conflict && fault != Repeated : fault != Expired && fault != BreaksLater;
  // The transport repeats only what says that it is safe to repeat. For the rest, the reply is lost.
  if (fault == Repeated && !request.is_safe_to_repeat()) {
    return ResetAfterwards;
  }
  return fits ? fault : Reset;
}

void Wire::dispatch(std::uint16_t port, const std::shared_ptr<Exchange>& exchange, const std::weak_ptr<Inbox>& inbox) {
  Timeline& timeline = around_.timeline;
  const net::Request& request = exchange->request;
  const Fault fault = choose_fault(port, request);
  if (timeline.traces() && (fault != Fault::None || !request.target.contains("/leases/"))) {
    timeline.trace(name_,
                   fmt::format("-> {} {} {} {}", request.method, request.target, request.body,
                               fault == Fault::None ? "" : fmt::format("[fault {}]", std::to_underlying(fault))));
  }
  if (fault != Fault::None && request.body.contains("Lifecycle")) {
    around_.facts.last_auto_scaling_error = timeline.now();
  }
  if (fault != Fault::None && request.target.starts_with("/api/v1/nodes/")) {
    around_.facts.last_node_write_error = timeline.now();
  }
  // Any replica notes on the Node what its guard has answered.
  if (request.method != "GET" && !request.target.contains("/leases") && instance_ == nullptr &&
      !request.body.starts_with(R"({"metadata":{"annotations":{"lifeboat.sh/external-drain":)")) {
    around_.on_leaders_write(name_);
  }
  if (fault == Fault::Crash && !std::exchange(is_dying, true)) {
    timeline.after(0s, on_crash);
  }
  if (is_dying) {
    return;
  }
  if (fault == Fault::RequestLost || (port == api_port && timeline.now() < cut_off_until_)) {
    hang(inbox, request);
    return;
  }
  // The election counts on a request being less than 5 s under way.
  const Duration delay = fault == Fault::Slow ? timeline.dice.between(1s, 4s) : timeline.dice.between(1ms, 20ms);
  if (fault == Fault::Slow) {
    excuse(request, delay);
  }
  timeline.after(delay, [=, this] { arrive(port, exchange, inbox, fault); });
}

void Wire::arrive(std::uint16_t port, const std::shared_ptr<Exchange>& exchange, const std::weak_ptr<Inbox>& inbox,
                  Fault fault) {
  using enum Fault;
  Timeline& timeline = around_.timeline;
  const auto serve = [&](const std::shared_ptr<Exchange>& served) {
    port == api_port ? around_.api.serve(served) : around_.aws.serve(served);
  };
  exchange->stale_since = is_stalled(exchange->path()) ? std::optional(stalled_since_) : std::nullopt;
  exchange->stream = [this, inbox](std::string piece) {
    post(inbox, [piece = std::move(piece)](Inbox& box) { box.pieces.push_back(piece); });
  };
  Duration date_error = 0s;
  if (port == api_port) {
    date_error = fault == WrongDate ? timeline.dice.pick<Duration>({-3h, -1min, 1min, 3h}) : around_.api.date_error;
  }
  exchange->answer = [this, inbox, date_error](net::Response response) {
    response.headers.emplace_back("date", format_http_date(around_.timeline.now() + date_error));
    response.connection_is_probed = true;
    post(inbox, [response = std::move(response)](Inbox& box) mutable { box.outcome = std::move(response); });
  };
  if (fault == ResetAfterwards || fault == ServerErrorAfterwards || fault == Repeated || fault == ReplyLost ||
      fault == CrashAfterwards) {
    const auto unanswered = std::make_shared<Exchange>(*exchange);
    unanswered->is_awaited = false;
    unanswered->stream = [](const std::string&) {};
    unanswered->answer = [](const net::Response&) {};
    serve(unanswered);
    if (exchange->request.body.contains("WaitTimeSeconds")) {
      around_.facts.excuse(25s);  // That poll stays open, and hides the next message for a while.
    }
  }
  const auto refuse = [&](int status, std::string_view code) {
    net::Response response = port == api_port ? status_reply(status, code) : aws_error(status, code, "");
    response.headers.emplace_back("retry-after", "1");
    exchange->answer(std::move(response));
  };
  switch (fault) {
    case Reset:
    case ResetAfterwards:
      break_after(inbox, 1ms);
      break;
    case Conflict:
      refuse(409, "Conflict");
      break;
    case Throttled:
      refuse(429, "Throttling");
      break;
    case ServerError:
    case ServerErrorAfterwards:
      refuse(timeline.dice.pick<int>({500, 503, 504}), "InternalFailure");
      break;
    case Expired:
      refuse(410, "Expired");
      break;
    case ReplyLost:
      hang(inbox, exchange->request);
      break;
    case CrashAfterwards:
      on_crash();
      break;
    case BreaksLater:
      break_after(inbox, timeline.dice.between(0s, 30s));
      serve(exchange);
      break;
    default:
      serve(exchange);
      break;
  }
}

// In order, as on a connection.
void Wire::post(const std::weak_ptr<Inbox>& inbox, Letter letter) {
  const auto box = inbox.lock();
  if (!box) {
    return;
  }
  Timeline& timeline = around_.timeline;
  box->last_arrival = std::max(
      {box->last_arrival,
       timeline.now() + (timeline.now() < slow_until_ ? slow_reply : timeline.dice.between(1ms, 20ms)),
       is_stalled(box->stream_path) ? stalled_until_ : Time{}, box->stream_path.empty() ? Time{} : cut_off_until_});
  timeline.at(box->last_arrival, [inbox, letter = std::move(letter)] {
    if (const auto open = inbox.lock(); open && !open->outcome) {
      letter(*open);
      open->signal.notify();
    }
  });
}

void Wire::break_after(const std::weak_ptr<Inbox>& inbox, Duration delay) {
  around_.timeline.after(delay, [inbox] {
    if (const auto open = inbox.lock(); open && !open->outcome) {
      open->outcome = fail("the connection was reset");
      open->signal.notify();
    }
  });
}

void Wire::hang(const std::weak_ptr<Inbox>& inbox, const net::Request& request) {
  const Duration length = around_.timeline.dice.between(1s, longest_hang);
  excuse(request, length + (request.target.contains("/leases") ? time_to_regain_lease : 0s));
  break_after(inbox, length);
}

// No drain depends on an Event, and one whose notice is stored does not depend on AWS.
void Wire::excuse(const net::Request& request, Duration length) {
  const std::string& target = request.target;
  if (target.ends_with("/events")) {
    return;
  }
  around_.facts.excuse(length);
  for (const std::string_view before_name : {"/pods/", "/nodes/", "spec.nodeName%3D"}) {
    if (const auto found = target.find(before_name); found != std::string::npos) {
      const std::string rest = target.substr(found + before_name.size());
      around_.facts.hinder(rest.substr(0, rest.find_first_of("/&")), length);
      return;
    }
  }
  // Whether the Lease is held shows in the Lease. A deadline is met without knowing budgets or Deployments.
  if (target.starts_with("/api/v1/nodes")) {
    around_.facts.hinder(name_, length);
  } else if (target.contains("/namespaces/app")) {
    around_.facts.hinder("apps", length);
  } else if (request.method == "GET" &&
             (target.starts_with("/apis/lifeboat.sh") || target.starts_with("/apis/cluster.x-k8s.io"))) {
    around_.facts.hinder("guards", length);
  }
}

}  // namespace lifeboat::simulation

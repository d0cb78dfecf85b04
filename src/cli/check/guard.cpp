#include "cli/check/findings.hpp"
#include "store/eviction.hpp"

namespace lifeboat::cli {

// The webhook fails open, so only its refusal shows that the API server reaches it.
Task<Findings> check_guard(Context& context, const Install& install) {
  const app::Settings& settings = install.settings(context);
  const bool is_in_default = std::ranges::any_of(
      install.controllers, [](const auto& each) { return each.second.namespace_name == "default"; });
  const auto reply = co_await context.client.call(store::guard_check(is_in_default ? "kube-public" : "default"));
  const std::string answer = reply ? "" : reply.error().message;
  if (answer.contains(store::guard_check_answer)) {
    co_return Findings{{.message = "a dry-run eviction has reached it"}};
  }
  if (const std::size_t start = answer.find(store::guard_check_failure); start != std::string::npos) {
    co_return Findings{failure(answer.substr(start), "the controller's log says more")};
  }
  if (!settings.eviction_guard || settings.dry_run) {
    co_return Findings{};
  }
  if (!reply && reply.error().code != 404) {
    co_return Findings{unknown("a dry-run eviction cannot be sent through it: " + reply.error().text(),
                               "run this as someone who may create pods/eviction")};
  }
  co_return Findings{failure(
      "a dry-run eviction has not reached it, so other tools' drains go unprotected",
      fmt::format(
          "see that the ValidatingWebhookConfiguration {} has a caBundle, and that no firewall or NetworkPolicy "
          "keeps the API server from port {} of the controller's pods",
          settings.eviction_guard_name(), settings.eviction_guard_port))};
}

}  // namespace lifeboat::cli

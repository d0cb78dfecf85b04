#pragma once

#include "compat/nth/templates/body.hpp"
#include "report/webhooks.hpp"

// A webhook's body is a Go template over NTH's fields, so that its users' templates keep working.
namespace lifeboat::nth {

// In NTH's place, its times are NTH's too, which say when the drain was to start and not when the event does.
json::object webhook_data(const DrainResult& result, const InstanceFacts& facts, Time now, bool stands_in = false);

class WebhookBodies {
 public:
  // What these refer to must outlive it.
  struct Dependencies {
    const InstanceFacts& facts;
    const Environment& environment;
    bool stands_in = false;
  };

  WebhookBodies(const Loop& loop, Log log, report::WebhookSettings settings, Dependencies dependencies);

  // On an example.
  Result<> try_out();
  // A file is read afresh each time. If the template fails, the last one that worked serves, or the default.
  Result<std::string> operator()(const DrainResult& result);

 private:
  [[nodiscard]] Result<std::string> render(std::string_view text, const DrainResult& result) const;
  [[nodiscard]] std::string_view fallback_template() const;
  Result<std::string> render_current(const DrainResult& result);

  const Loop& loop_;
  Log log_;
  report::WebhookSettings settings_;
  Dependencies around_;
  std::string last_good_{fallback_template()};
};

}  // namespace lifeboat::nth

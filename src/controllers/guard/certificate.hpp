#pragma once

#include <string>

#include "kube/cache.hpp"
#include "kube/reconciler.hpp"
#include "net/tls.hpp"

// The replicas share the webhook's certificate through a Secret. Whichever finds it missing or old makes a new one, and
// whichever finds the webhook configuration out of step with the Secret mends that. So it takes no leader.
namespace lifeboat::guard {

class Certificate : NonCopyable {
 public:
  // The Secret, the Service and the ValidatingWebhookConfiguration all have that name.
  Certificate(kube::Client& client, const Log& log, const std::string& namespace_name, const std::string& name);

  // Null until there is one.
  [[nodiscard]] net::TlsContext context() const { return context_; }
  // The path is a secret between the API server and the replicas, since the API server shows no certificate.
  [[nodiscard]] bool is_path_of_webhook(std::string_view path) const;

 private:
  struct Version {
    std::string name;
    std::string resource_version;
  };
  struct Contents {
    net::KeyPair pair;
    std::string authorities;  // The certificate, and the one before it.
    std::string token;
  };

  static Version decode_version(JsonView object);
  Task<Result<>> sync(RequeueClock& clock);
  Task<kube::ApiResult<>> bring_into_step(RequeueClock& clock);
  Task<kube::ApiResult<Contents>> read_or_renew(RequeueClock& clock);

  kube::Client& client_;
  Log log_;
  std::string host_;
  std::string secret_path_;
  std::string configuration_path_;
  FailureLog failures_;
  std::string certificate_;  // That is being served.
  net::TlsContext context_;
  std::string token_;
  kube::Cache<Version> secret_;
  kube::Cache<Version> configuration_;
  kube::Reconciler reconciler_;
  std::vector<std::shared_ptr<void>> subscriptions_;
};

}  // namespace lifeboat::guard

#include "controllers/guard/certificate.hpp"

#include "kube/requests.hpp"
#include "net/crypto.hpp"

namespace lifeboat::guard {
namespace {

constexpr Duration certificate_life = 365 * 24h;
// An API server's clock may be behind.
constexpr Duration backdating = 1h;
// For every API server to have seen the new caBundle.
constexpr Duration time_to_trust = 2s;
constexpr std::size_t token_bytes = 24;
constexpr std::string_view configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

// Nothing if each webhook has them already.
std::optional<json::object> patch_of_webhooks(JsonView configuration, const std::string& bundle,
                                              const std::string& path) {
  json::array webhooks;
  for (const JsonView each : configuration["webhooks"].items()) {
    const JsonView config = each["clientConfig"];
    if (config["service"].exists() &&
        (config["caBundle"].text() != bundle || config["service"]["path"].text() != path)) {
      json::object wanted = nested({"service", "path"}, json::string(path));
      wanted["caBundle"] = bundle;
      webhooks.push_back(json::object{{"name", each["name"].text()}, {"clientConfig", std::move(wanted)}});
    }
  }
  if (webhooks.empty()) {
    return std::nullopt;
  }
  json::object patch = nested({"metadata", "resourceVersion"}, configuration["metadata"]["resourceVersion"].copy());
  patch["webhooks"] = std::move(webhooks);
  return patch;
}

}  // namespace

Certificate::Certificate(kube::Client& client, const Log& log, const std::string& namespace_name,
                         const std::string& name)
    : client_(client),
      log_(log),
      host_(fmt::format("{}.{}.svc", name, namespace_name)),
      secret_path_(kube::path_of("v1", namespace_name, "secrets", name)),
      configuration_path_(fmt::format("{}/{}", configurations, name)),
      failures_(client.loop(), log, "keep the eviction guard's certificate"),
      secret_(client, log,
              {.what = "the eviction guard's Secret",
               .path = kube::path_of("v1", namespace_name, "secrets"),
               .only_name = name,
               .poll_interval = 1min},
              decode_version),
      configuration_(client, log,
                     {.what = "the eviction guard's webhook configuration",
                      .path = std::string(configurations),
                      .only_name = name,
                      .poll_interval = 1min},
                     decode_version),
      reconciler_(client, "the eviction guard's certificate", 250ms, std::bind_front(&Certificate::sync, this)),
      subscriptions_{secret_.subscribe(reconciler_.waker()), configuration_.subscribe(reconciler_.waker())} {}

Certificate::Version Certificate::decode_version(JsonView object) { return kube::with_metadata(object, Version{}); }

// By their hashes, so that the time that it takes tells nothing of the token.
bool Certificate::is_path_of_webhook(std::string_view path) const {
  return !token_.empty() && net::sha256(path) == net::sha256("/" + token_);
}

Task<Result<>> Certificate::sync(RequeueClock& clock) {
  const auto done = co_await bring_into_step(clock);
  // A conflict is with another replica that does the same.
  if (done || done.error().code != 409) {
    failures_.note(done);
  }
  co_return done ? Result<>() : fail("{}", done.error().text());
}

Task<kube::ApiResult<Certificate::Contents>> Certificate::read_or_renew(RequeueClock& clock) {
  const auto secret = co_await client_.call_as_any_replica({.path = secret_path_});
  CO_RETURN_IF_ERROR(secret);
  const auto field = [&](std::string_view key) {
    return net::base64_decode(JsonView(*secret)["data"][key].text()).value_or("");
  };
  const Contents stored{{field("tls.crt"), field("tls.key")}, field("ca.crt"), field("token")};
  const auto loaded = net::load_server_certificate(stored.pair, host_);
  const bool is_valid = loaded && loaded->from <= clock.now() + backdating && clock.now() < loaded->until;
  const bool has_token = stored.token.size() == 2 * token_bytes && is_label_value(stored.token);
  if (is_valid && has_token && stored.authorities.contains(stored.pair.certificate) &&
      !clock.reached_or_requeue(loaded->until - ((loaded->until - loaded->from) / 3))) {
    co_return stored;
  }
  const auto pair = net::make_self_signed(host_, clock.now() - backdating, clock.now() + certificate_life);
  if (!pair) {
    co_return std::unexpected(kube::ApiError{.message = pair.error().message});
  }
  const Contents fresh{*pair, pair->certificate + (is_valid ? stored.pair.certificate : ""),
                       has_token ? stored.token : net::to_hex(net::random_bytes(token_bytes))};
  json::object patch = nested({"metadata", "resourceVersion"}, JsonView(*secret)["metadata"]["resourceVersion"].copy());
  patch["data"] = json::object{{"tls.crt", net::base64_encode(fresh.pair.certificate)},
                               {"tls.key", net::base64_encode(fresh.pair.key)},
                               {"ca.crt", net::base64_encode(fresh.authorities)},
                               {"token", net::base64_encode(fresh.token)}};
  CO_RETURN_IF_ERROR(co_await client_.call_as_any_replica(kube::merge_patch(secret_path_, patch)));
  log_.info("Made a new certificate for the eviction guard");
  co_return fresh;
}

// The configuration is read first and written under its version, so an old Secret never undoes a newer one's caBundle.
Task<kube::ApiResult<>> Certificate::bring_into_step(RequeueClock& clock) {
  const auto configuration = co_await client_.call_as_any_replica({.path = configuration_path_});
  CO_RETURN_IF_ERROR(configuration);
  const auto contents = co_await read_or_renew(clock);
  CO_RETURN_IF_ERROR(contents);
  token_ = contents->token;
  const auto serve = [&] {
    const auto loaded = net::load_server_certificate(contents->pair, host_);
    context_ = loaded ? loaded->context : nullptr;
    certificate_ = contents->pair.certificate;
  };
  if (certificate_.empty() || !contents->authorities.contains(certificate_)) {
    serve();
  }
  if (const auto patch =
          patch_of_webhooks(JsonView(*configuration), net::base64_encode(contents->authorities), "/" + token_)) {
    CO_RETURN_IF_ERROR(co_await client_.call_as_any_replica(kube::strategic_patch(configuration_path_, *patch)));
  }
  if (certificate_ != contents->pair.certificate) {
    co_await client_.loop().sleep(time_to_trust);
    serve();
  }
  co_return {};
}

}  // namespace lifeboat::guard

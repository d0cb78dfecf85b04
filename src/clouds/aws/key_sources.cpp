#include "clouds/aws/key_sources.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "clouds/aws/endpoints.hpp"
#include "clouds/aws/settings.hpp"
#include "clouds/aws/wire.hpp"
#include "core/base/enum_names.hpp"
#include "core/base/text.hpp"
#include "net/address.hpp"
#include "runtime/json.hpp"

namespace lifeboat::aws {
namespace {

// In the order of KeySource.
constexpr std::array<std::string_view, 5> source_names = {"environment", "web-identity", "shared-files", "container",
                                                          "node-role"};
constexpr Duration request_timeout = 5s;

Result<Keys> checked(Keys keys) {
  for (std::string* part : {&keys.id, &keys.secret, &keys.session_token}) {
    *part = std::string(trim(*part));  // A Secret made from a file often ends in a newline.
    if (!net::is_header_value(*part)) {
      return fail("the keys hold a character that HTTP does not allow");
    }
  }
  if (keys.id.empty() || keys.secret.empty()) {
    return fail("the access key ID or the secret key is missing");
  }
  return keys;
}

std::optional<Result<Keys>> given_keys(Keys keys) {
  return keys.id.empty() && keys.secret.empty() ? std::nullopt : std::optional(checked(std::move(keys)));
}

Result<Keys> read_json_keys(std::string_view body) {
  const auto document = parse_json(body);
  if (!document) {
    return fail("the reply is {}", document.error().message);
  }
  const JsonView reply(*document);
  return checked({.id = reply["AccessKeyId"].text(),
                  .secret = reply["SecretAccessKey"].text(),
                  .session_token = reply["Token"].text(),
                  .expiry = reply["Expiration"].time()});
}

Result<Keys> read_assumed_role(std::string_view body) {
  const auto document = parse_xml(body);
  if (!document) {
    return fail("the reply is {}", document.error().message);
  }
  const auto keys =
      (*document)->document_element().first_element_by_path("AssumeRoleWithWebIdentityResult/Credentials");
  return checked({.id = text_at(keys, "AccessKeyId"),
                  .secret = text_at(keys, "SecretAccessKey"),
                  .session_token = text_at(keys, "SessionToken"),
                  .expiry = parse_rfc3339(text_at(keys, "Expiration"))});
}

// Where the SDKs let the token go over plain HTTP.
bool is_credential_agent(const std::string& host) {
  const auto address = net::IpAddress::parse(host);
  return net::is_loopback(host) ||
         std::ranges::any_of(std::array{"169.254.170.2", "169.254.170.23", "fd00:ec2::23"},
                             [&](const char* each) { return address == net::IpAddress::parse(each); });
}

Task<Result<net::Response>> send_once(Result<std::shared_ptr<net::HttpClient>> http, net::Request request) {
  CO_RETURN_IF_ERROR(http);
  request.timeout = request_timeout;
  co_return co_await (*http)->send(std::move(request));
}

}  // namespace

std::string_view name_of(KeySource source) { return source_names.at(std::to_underlying(source)); }

std::optional<KeySource> parse_key_source(std::string_view name) { return parse_in<KeySource>(source_names, name); }

KeySources::KeySources(Loop& loop, net::Network& network, Log log, Settings settings, Environment environment)
    : loop_(loop),
      network_(network),
      log_(std::move(log)),
      settings_(std::move(settings)),
      environment_(std::move(environment)) {}

Task<Result<Keys>> KeySources::fetch() {
  using enum KeySource;
  for (const KeySource source : {Environment, WebIdentity, SharedFiles, Container, NodeRole}) {
    if (settings_.key_source.value_or(source) != source) {
      continue;
    }
    const Found found = co_await fetch_from(source);
    if (!found) {
      continue;
    }
    if (!*found) {
      co_return fail_while(fmt::format("getting AWS credentials from {}", name_of(source)), found->error());
    }
    if (last_used_ != source) {
      last_used_ = source;
      log_.info("Found AWS credentials", {{"source", std::string(name_of(source))}});
    }
    co_return *found;
  }
  const bool tried_node_role = settings_.key_source.value_or(NodeRole) == NodeRole;
  co_return fail("found no AWS credentials{}{}",
                 settings_.key_source ? fmt::format(" in {}", name_of(*settings_.key_source)) : "",
                 tried_node_role ? ", and AWS_EC2_METADATA_DISABLED rules out the node's role" : "");
}

Task<KeySources::Found> KeySources::fetch_from(KeySource source) {
  const auto variable = [this](std::string_view name) { return environment_.get(name); };
  switch (source) {
    case KeySource::Environment:
      co_return given_keys({.id = variable("AWS_ACCESS_KEY_ID"),
                            .secret = variable("AWS_SECRET_ACCESS_KEY"),
                            .session_token = variable("AWS_SESSION_TOKEN")});
    case KeySource::WebIdentity:
      co_return co_await from_web_identity(variable("AWS_ROLE_ARN"), variable("AWS_WEB_IDENTITY_TOKEN_FILE"),
                                           variable("AWS_ROLE_SESSION_NAME"));
    case KeySource::SharedFiles:
      co_return co_await from_shared_files();
    case KeySource::Container:
      co_return co_await from_container();
    default:
      co_return co_await from_node_role();
  }
}

Task<KeySources::Found> KeySources::from_shared_files() {
  auto loaded = load_profile(environment_);
  CO_RETURN_IF_ERROR(loaded);
  Profile& profile = *loaded;
  if (profile.contains("web_identity_token_file")) {
    co_return co_await from_web_identity(profile["role_arn"], profile["web_identity_token_file"],
                                         profile["role_session_name"]);
  }
  for (const std::string_view key : {"role_arn", "credential_process", "sso_session", "sso_start_url"}) {
    if (profile.contains(key)) {
      co_return fail("the profile uses {}, and only keys and web identities are supported", key);
    }
  }
  co_return given_keys({.id = profile["aws_access_key_id"],
                        .secret = profile["aws_secret_access_key"],
                        .session_token = profile["aws_session_token"]});
}

Task<KeySources::Found> KeySources::from_web_identity(std::string role, std::string token_file, std::string session) {
  if (token_file.empty()) {
    co_return std::nullopt;
  }
  const auto content = role.empty() ? fail("there is a token file, but no role") : read_file(token_file);
  CO_RETURN_IF_ERROR(content);
  const std::string token(trim(*content));
  const Form form = {
      {"RoleArn", role}, {"RoleSessionName", session.empty() ? "lifeboat" : session}, {"WebIdentityToken", token}};
  const auto endpoint = endpoint_of("sts", settings_.region, settings_.endpoint, std::nullopt, environment_);
  CO_RETURN_IF_ERROR(endpoint);
  const net::Url& sts = *endpoint;
  const auto reply = co_await send_once(open_service(network_, sts, environment_),
                                        form_request("AssumeRoleWithWebIdentity", "2011-06-15", form));
  if (!reply || !reply->ok()) {
    co_return fail("assuming {}: {}", role, reply ? read_failure(*reply, token).message : reply.error().message);
  }
  co_return read_assumed_role(reply->body);
}

Task<KeySources::Found> KeySources::from_container() {
  const std::string relative = environment_.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const std::string full = environment_.get("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (relative.empty() && full.empty()) {
    co_return std::nullopt;
  }
  auto url = net::parse_url(relative.empty() ? full : "http://169.254.170.2" + relative);
  CO_RETURN_IF_ERROR_WHILE("reading the credentials URI", url);
  if (!url->secure && !is_credential_agent(url->host)) {
    co_return fail("{} is not a credential agent's address, so it needs https", url->host);
  }
  const std::string token_file = environment_.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  const auto token = token_file.empty() ? environment_.get("AWS_CONTAINER_AUTHORIZATION_TOKEN") : read_file(token_file);
  CO_RETURN_IF_ERROR(token);
  net::Request request{.target = url->path.empty() ? "/" : ""};
  if (!trim(*token).empty()) {
    request.headers.emplace_back("authorization", trim(*token));
  }
  const auto reply = co_await send_once(network_.open({.url = *url}), std::move(request));
  if (!reply || !reply->ok()) {
    co_return reply ? fail("HTTP {}", reply->status) : std::unexpected(reply.error());
  }
  co_return read_json_keys(reply->body);
}

Task<KeySources::Found> KeySources::from_node_role() {
  if (to_lower(trim(environment_.get("AWS_EC2_METADATA_DISABLED"))) == "true") {
    co_return std::nullopt;
  }
  const auto http = network_.open({.url = settings_.metadata_url});
  CO_RETURN_IF_ERROR(http);
  MetadataClient service(loop_, *http, log_);
  const std::string folder = "iam/security-credentials/";
  auto reply = co_await service.get(folder);
  if (const auto roles = reply && *reply ? split(**reply, '\n') : std::vector<std::string_view>{}; !roles.empty()) {
    reply = co_await service.get(folder + net::url_encode(roles.front()));
  }
  if (!reply || !*reply) {
    co_return reply ? fail("the instance has no role") : std::unexpected(reply.error());
  }
  co_return read_json_keys(**reply);
}

}  // namespace lifeboat::aws

#include <gtest/gtest.h>

#include "app/arguments.hpp"
#include "kube/config.hpp"
#include "net/address.hpp"
#include "scratch.hpp"

namespace lifeboat {
namespace {

auto parse(const std::vector<std::string>& arguments, const Environment& environment = {}) {
  return app::parse_settings(arguments, environment, app::for_daemons);
}

TEST(Options, TheDefaultsAreTheDocumentedOnes) {
  const app::Settings settings = parse({}).value();
  EXPECT_EQ(settings.aws.metadata_url.origin(), "http://169.254.169.254");  // Read, and never contacted.
  EXPECT_EQ(settings.policy.maintenance_lead_time, 1h);
  EXPECT_EQ(settings.policy.rebalance_expiry, 1h);
  EXPECT_EQ(settings.policy.node_termination_grace, 120s);
  EXPECT_EQ(settings.policy.rules.pod_grace, std::nullopt);
  EXPECT_FALSE(settings.probes);
}

TEST(Options, AFlagBeatsItsVariableAndTheLastFlagWins) {
  const Environment environment{{{"NODE_NAME", "env"}, {"DRY_RUN", "T"}, {"TAINT_EFFECT", ""}, {"CORDON_ONLY", "1"}}};
  const auto settings = parse({"-node-name", "a", "--node-name=b", "--cordon-only=false"}, environment).value();
  EXPECT_EQ(settings.node_name, "b");
  EXPECT_TRUE(settings.dry_run);
  EXPECT_FALSE(settings.policy.cordon_only);
  EXPECT_EQ(settings.policy.rules.taint_effect, "NoSchedule");
}

TEST(Options, BadValuesAreNamed) {
  const auto error = [](const std::vector<std::string>& arguments) { return parse(arguments).error().message; };
  EXPECT_EQ(error({"--rebalance-expiry=60"}),
            R"(--rebalance-expiry: "60" is not a duration such as 90s, 15m or 1h30m)");
  EXPECT_EQ(error({"--node-name", "--dry-run"}), "--node-name needs a value");
  EXPECT_EQ(error({"--metadata-url=ftp://me:secret@x"}), "--metadata-url: not a valid http:// or https:// URL");
  EXPECT_TRUE(error({"--node-name=a,b"}).contains("not a valid name"));
  EXPECT_TRUE(error({"--maintenance-lead-time-by-code=instance-stop"}).contains("CODE=DURATION"));
  EXPECT_TRUE(error({"--probes-server-port=70000"}).contains("65535"));
}

TEST(Options, InNthsPlaceOnlyWhatStopsNthStopsUs) {
  const auto parse_with = [](const char* name, const char* value) {
    return app::parse_drop_in_settings({}, {{{"NODE_NAME", "n"}, {"WEBHOOK_URL", "http://a.invalid"}, {name, value}}});
  };
  for (const auto& [name, value] : {std::pair{"INSTANCE_METADATA_URL", "::"},
                                    {"WORKERS", "-1"},
                                    {"CLOUD", "private"},
                                    {"PROBES_SERVER_PORT", "0"},
                                    {"WEBHOOK_HEADERS", "{"},
                                    {"MAKE_ROOM", "maybe"}}) {
    EXPECT_EQ(parse_with(name, value).value().ignored.size(), 1U) << name;
  }
  for (const char* name : {"DRY_RUN", "WORKERS", "LOG_LEVEL", "HEARTBEAT_INTERVAL"}) {
    EXPECT_FALSE(parse_with(name, "some")) << name;
  }
  EXPECT_EQ(parse_with("AWS_ENDPOINT", "a.invalid:4566").value().aws.endpoint->origin(), "https://a.invalid:4566");
  EXPECT_FALSE(parse_with("WEBHOOK_PROXY", "http://a b").value().webhook.url);  // Or it would go around the proxy.
}

TEST(Proxies, AnySchemeButHttpsAndSocksIsHttp) {
  for (const auto& [text, origin] : {std::pair{"tcp://p:3128", "http://p:3128"},
                                     {"p:3128", "http://p:3128"},
                                     {"HTTPS://p", "https://p"},
                                     {"socks5://me:pw@p", "socks5://p:1080"},
                                     {"socks5h://p:80", "socks5://p:80"}}) {
    EXPECT_EQ(net::parse_proxy_url(text).value().origin(), origin);
  }
}

TEST(Urls, AreTakenApart) {
  const net::Url url = net::parse_url("HTTPS://me:p%40ss@[fd00::1]:6443/k8s/").value();
  EXPECT_EQ(url.host, "fd00::1");
  EXPECT_EQ(url.origin(), "https://[fd00::1]:6443");
  EXPECT_EQ(url.path, "/k8s");
  EXPECT_EQ(url.user_info, "me:p@ss");
  for (const char* bad :
       {"", "host:80", "http://", "http://a:0", "http://a:80x", "http://a:65536", "http://a b", "http://a%0d%0ab"}) {
    EXPECT_FALSE(net::parse_url(bad)) << bad;
  }
}

TEST(Proxies, NoProxyIsReadAsGoReadsIt) {
  const auto proxied = [](const char* url, const char* exemptions) {
    const Environment environment{{{"https_proxy", "proxy.invalid:3128"}, {"NO_PROXY", exemptions}}};
    return net::proxy_for(net::parse_url(url).value(), environment).value().has_value();
  };
  EXPECT_TRUE(proxied("https://api.example.invalid", "ample.invalid,example.invalid:80"));
  EXPECT_TRUE(proxied("https://example.invalid", ".example.invalid"));
  EXPECT_TRUE(proxied("https://10.96.0.1", "10.96.0.128/25,0.1"));
  EXPECT_FALSE(proxied("https://api.example.invalid", "other, Example.invalid:443"));
  EXPECT_FALSE(proxied("https://10.96.0.1", "10.96.0.0/12"));
  EXPECT_FALSE(proxied("https://[fd00::1]", "fd00::/8"));
  EXPECT_FALSE(proxied("https://[fd00::1]:6443", "[fd00:0::1]:6443"));
  EXPECT_FALSE(proxied("https://anything.invalid", "*"));
  EXPECT_FALSE(proxied("https://127.0.0.1", ""));
  EXPECT_FALSE(proxied("http://plain.invalid", ""));
}

struct Kubeconfig : Scratch {
  static std::string pointing_at(const std::string& server, const std::string& user = "{}") {
    return "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
           "clusters: [{name: k, cluster: {server: '" +
           server + "'}}]\nusers: [{name: u, user: " + user + "}]\n";
  }
  [[nodiscard]] std::string error_for(const std::string& content) const {
    const auto config = kube::load_config({.kubeconfig = write("config", content)}, {});
    return config ? "accepted: " + content : config.error().message;
  }
};

TEST_F(Kubeconfig, SourcesAreTriedInOrder) {
  kube::ConfigSources sources{.kubeconfig = write("flag", pointing_at("https://flag")),
                              .service_host = "fd00::1",
                              .service_port = "443",
                              .service_account_folder = std::filesystem::path(write("ca.crt", "pem")).parent_path()};
  Environment environment{{{"KUBECONFIG", write("variable", pointing_at("https://variable"))}, {"HOME", folder}}};
  static_cast<void>(write(".kube/config", pointing_at("home")));
  const auto host = [&] { return kube::load_config(sources, environment).value().endpoint.url.host; };
  EXPECT_EQ(host(), "flag");
  sources.kubeconfig.clear();
  EXPECT_EQ(host(), "variable");
  environment.variables.erase("KUBECONFIG");
  EXPECT_EQ(host(), "home");
  sources.prefers_pod = true;
  EXPECT_EQ(host(), "fd00::1");
  sources.context = "c";
  EXPECT_EQ(host(), "home");
  environment.variables.erase("HOME");
  EXPECT_TRUE(kube::load_config(sources, environment).error().message.contains("no context named"));
}

TEST_F(Kubeconfig, TheFirstDefinitionWinsAndPathsAreRelativeToTheirOwnFile) {
  const auto config =
      kube::load_kubeconfig({write("a/config", "users: [{name: u, user: {tokenFile: token}}]"), write("empty", ""),
                             write("b/config", pointing_at("https://b", "{token: x}"))},
                            {}, {});
  EXPECT_EQ(config.value()->user.token_file, folder + "/a/token");
  EXPECT_EQ(config.value()->user.token, "");
}

TEST_F(Kubeconfig, AnyLineEndWillDo) {
  for (const std::string_view end : {"\r\n", "\r"}) {
    std::string content;
    for (const char each : "# Saved by an editor.\n" + pointing_at("https://a")) {
      content += each == '\n' ? end : std::string_view(&each, 1);
    }
    EXPECT_EQ(kube::load_config({.kubeconfig = write("config", content)}, {}).value().endpoint.url.host, "a");
  }
}

TEST_F(Kubeconfig, CredentialsAreNotSentAcrossANetworkInTheClear) {
  const std::string path = write("config", pointing_at("http://remote.invalid", "{token: x}"));
  EXPECT_EQ(kube::load_config({.kubeconfig = path}, {}).value().user.token, "");
}

TEST_F(Kubeconfig, EachFlawIsNamed) {
  const std::vector<std::pair<std::string, std::string>> flaws = {
      {"", "no current-context"},
      {"just text", "not a YAML mapping"},
      {"a: [1,\nb: }", "not valid YAML: line 2"},
      {std::string(100'000, '['), "nested 500 deep"},
      {"current-context: gone", "no context named \"gone\""},
      {"current-context: c\ncontexts: 5", "line 2: a list was expected"},
      {pointing_at(""), "has no server"},
      {pointing_at("https://a:port"), "the cluster's server"},
      {pointing_at("https://a", "{token: [x]}"), "line 4: a single value"},
      {pointing_at("https://a", "{auth-provider: {name: gcp}}"), "use an exec plugin"},
  };
  for (const auto& [content, cause] : flaws) {
    EXPECT_TRUE(error_for(content).contains(cause)) << error_for(content);
  }
}

}  // namespace
}  // namespace lifeboat

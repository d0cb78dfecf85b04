#include <gtest/gtest.h>

#include "clouds/aws/credentials.hpp"
#include "clouds/aws/ec2.hpp"
#include "clouds/aws/endpoints.hpp"
#include "fake_network.hpp"
#include "scratch.hpp"
#include "virtual_loop.hpp"

namespace lifeboat::aws {
namespace {

net::Url url(const char* text) { return net::parse_url(text).value(); }

// The expected value is botocore's.
TEST(Signature, CoversAPortAnEncodedPathASessionTokenAndRunsOfSpaces) {
  net::Request request{.method = "POST", .target = "/", .headers = {{"x-amz-target", "a  b"}}, .body = "k=\xC3\xA9"};
  sign(request, url("https://aws.invalid:8443/a%20b"), {.service = "sqs", .region = "eu-west-1"},
       {.id = "ID", .secret = "SECRET", .session_token = "TOKEN"}, VirtualLoop().wall_time());
  EXPECT_EQ(request.headers.back().second,
            "AWS4-HMAC-SHA256 Credential=ID/20260304/eu-west-1/sqs/aws4_request, "
            "SignedHeaders=host;x-amz-date;x-amz-security-token;x-amz-target, "
            "Signature=870c905d528a480442f926d9c0db7ec914d3fc5e71629224bab42768fcc0f4b6");
}

// Read, and never contacted.
std::string host_of(std::string_view service, std::string_view region, const Environment& environment = {},
                    const char* queue = nullptr) {
  const auto found = endpoint_of(service, region, std::nullopt,
                                 queue == nullptr ? std::nullopt : std::optional(url(queue)), environment);
  return found ? found->host : found.error().message;
}

TEST(Endpoints, FollowThePartitionAndTheQueue) {
  EXPECT_EQ(host_of("ec2", "us-gov-west-1"), "ec2.us-gov-west-1.amazonaws.com");
  EXPECT_EQ(host_of("sts", "cn-north-1"), "sts.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(host_of("ec2", "us-isob-east-1"), "ec2.us-isob-east-1.sc2s.sgov.gov");
  EXPECT_EQ(host_of("ec2", "eusc-de-east-1"), "ec2.eusc-de-east-1.amazonaws.eu");
  EXPECT_EQ(region_of_queue(url("https://sqs.cn-north-1.amazonaws.com.cn/1/q")), "cn-north-1");
  EXPECT_EQ(region_of_queue(url("https://vpce-1-a.sqs.eu-west-1.vpce.amazonaws.com/1/q")), "eu-west-1");
  EXPECT_EQ(region_of_queue(url("http://sqs.default.svc.cluster.local/1/q")), "");
  EXPECT_EQ(host_of("sqs", "us-west-2", {}, "https://us-west-2.queue.amazonaws.com/1/q"),
            "sqs.us-west-2.amazonaws.com");
  EXPECT_EQ(endpoint_of("sqs", "us-east-1", std::nullopt, url("http://127.0.0.1:5000/1/q"), {})->path, "");
}

TEST(Endpoints, FollowTheVariablesForFipsAndDualStack) {
  const Environment fips{{{"AWS_USE_FIPS_ENDPOINT", "True"}}};
  const Environment dual{{{"AWS_USE_DUALSTACK_ENDPOINT", "true"}}};
  const Environment both{{{"AWS_USE_FIPS_ENDPOINT", "true"}, {"AWS_USE_DUALSTACK_ENDPOINT", "true"}}};
  EXPECT_EQ(host_of("ec2", "us-east-1", fips), "ec2-fips.us-east-1.amazonaws.com");
  EXPECT_EQ(host_of("ec2", "us-gov-west-1", fips), "ec2.us-gov-west-1.amazonaws.com");
  EXPECT_EQ(host_of("ec2", "us-gov-west-1", both), "ec2-fips.us-gov-west-1.api.aws");
  EXPECT_EQ(host_of("sts", "cn-north-1", dual), "sts.cn-north-1.api.amazonwebservices.com.cn");
  EXPECT_EQ(host_of("sqs", "us-east-1", fips, "https://sqs.us-east-1.amazonaws.com/1/q"),
            "sqs-fips.us-east-1.amazonaws.com");
  EXPECT_EQ(host_of("sqs", "us-east-1", fips, "https://vpce-1.sqs.us-east-1.vpce.amazonaws.com/1/q"),
            "vpce-1.sqs.us-east-1.vpce.amazonaws.com");
}

TEST(Endpoints, TheFlagBeatsAServicesVariableWhichBeatsTheCommonOne) {
  Environment environment{
      {{"AWS_ENDPOINT_URL", "http://all.invalid"}, {"AWS_ENDPOINT_URL_AUTO_SCALING", "http://own.invalid"}}};
  EXPECT_EQ(host_of("ec2", "us-east-1", environment), "all.invalid");
  EXPECT_EQ(host_of("autoscaling", "us-east-1", environment), "own.invalid");
  EXPECT_EQ(endpoint_of("autoscaling", "us-east-1", url("http://flag.invalid"), std::nullopt, environment)->host,
            "flag.invalid");
  environment.variables["AWS_ENDPOINT_URL_EC2"] = "nonsense";
  EXPECT_TRUE(host_of("ec2", "us-east-1", environment).starts_with("AWS_ENDPOINT_URL_EC2: "));
  environment.variables["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"] = "true";
  EXPECT_EQ(host_of("ec2", "us-east-1", environment), "ec2.us-east-1.amazonaws.com");
}

TEST(ProviderIds, NameAnInstanceOnlyOnAws) {
  EXPECT_EQ(instance_of("aws:///eu-west-1a/i-0abc"), "i-0abc");
  EXPECT_EQ(instance_of("aws:////i-0abc/"), "i-0abc");
  for (const char* other : {"", "gce://p/z/i-0abc", "aws:///eu-west-1a/abc/fargate-ip-10-0-0-1", "aws:///z/i-"}) {
    EXPECT_EQ(instance_of(other), "") << other;
  }
}

TEST(Failures, AreToldApartByTheirCode) {
  using enum Failure::Kind;
  const auto xml = [](int status, const char* code, const char* message = "") {
    const std::string body = fmt::format("<R><Error><Code>{}</Code><Message>{}</Message></Error></R>", code, message);
    return read_failure({.status = status, .body = body}, "s3cret/+");
  };
  EXPECT_EQ(xml(400, "Throttling").kind, Passing);
  EXPECT_EQ(xml(400, "ValidationError", "No active Lifecycle Action found").kind, Absent);
  EXPECT_EQ(xml(400, "ValidationError", "bad token length").kind, Refused);
  EXPECT_EQ(xml(400, "ExpiredToken").kind, BadKeys);
  EXPECT_EQ(read_failure({.status = 400, .body = R"({"__type":"a.b#AccessDeniedException"})"}, "").kind, Denied);
  EXPECT_EQ(read_failure({.status = 502, .body = "<html>s3cret"}, "").message, "HTTP 502");
  EXPECT_FALSE(xml(400, "X", "got s3cret%2F%2B").message.contains("s3cret"));
}

// The network is a function and the environment a value, so the node role is tried here without any real address.
struct KeyChain : Scratch {
  static Task<> fetch_into(Credentials& credentials, Result<Keys>& keys) { keys = co_await credentials.current(); }

  // The key's ID, or the error.
  std::string current() {
    if (!credentials) {
      environment.variables["HOME"] = folder;
      credentials.emplace(
          loop, network, log,
          Settings{.region = "r", .endpoint = url("http://127.0.0.1:2"), .metadata_url = url("http://127.0.0.1:1")},
          environment);
    }
    Result<Keys> keys;
    TaskGroup tasks(loop);
    tasks.spawn(fetch_into(*credentials, keys));
    loop.advance(1s);
    return keys ? keys->id : keys.error().message;
  }

  std::string afresh() {
    credentials.reset();
    return current();
  }

  net::Response serve(const std::string& address) {
    const std::string expiry = format_time(loop.wall_time() + 1h);
    if (address.ends_with(":2/")) {
      return {.status = 200,
              .body = fmt::format(
                  "<R><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>sts</AccessKeyId><SecretAccessKey>s</"
                  "SecretAccessKey><Expiration>{}</Expiration></Credentials></AssumeRoleWithWebIdentityResult></R>",
                  expiry)};
    }
    const bool is_keys = address.ends_with("/credentials") || address.ends_with("/security-credentials/worker");
    const std::string id = address.ends_with("worker") ? "node" : "pod";
    return {.status = 200,
            .body = is_keys ? fmt::format(R"({{"AccessKeyId":"{}{}","SecretAccessKey":"s","Expiration":"{}"}})", id,
                                          generation, expiry)
                            : "worker\n"};
  }

  KeyChain() {
    network.server = [this](const std::string& address, const net::Request&) {
      return is_down ? net::Response{.status = 500} : serve(address);
    };
  }

  VirtualLoop loop;
  FakeNetwork network;
  Log log{[](Level, std::string_view, const Fields&) {}};
  Environment environment;
  bool is_down = false;
  std::string generation;
  std::optional<Credentials> credentials;
};

TEST_F(KeyChain, TheFirstSourceThatIsSetUpWins) {
  EXPECT_EQ(afresh(), "node");
  environment.variables["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = "http://127.0.0.1:3/v1/credentials";
  EXPECT_EQ(afresh(), "pod");
  std::ignore = write(".aws/credentials",
                      "\xEF\xBB\xBF[default]\r\n# a comment\r\nAWS_ACCESS_KEY_ID=file ; ours\r\naws_secret_access_key "
                      "= \"s\"\r\n[other]\naws_access_key_id=no\n");
  EXPECT_EQ(afresh(), "file");
  environment.variables["AWS_ROLE_ARN"] = "role";
  environment.variables["AWS_WEB_IDENTITY_TOKEN_FILE"] = write("token", "t");
  EXPECT_EQ(afresh(), "sts");
  environment.variables["AWS_ACCESS_KEY_ID"] = "env\n";
  environment.variables["AWS_SECRET_ACCESS_KEY"] = "s";
  EXPECT_EQ(afresh(), "env");
}

TEST_F(KeyChain, ASourceThatIsSetUpWronglyIsNotSkipped) {
  environment.variables["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = "http://elsewhere.invalid/v1/credentials";
  EXPECT_TRUE(afresh().contains("needs https"));
  std::ignore = write(".aws/config", "[default]\nrole_arn = r\nsource_profile = s\n");
  EXPECT_TRUE(afresh().contains("uses role_arn"));
  environment.variables["AWS_PROFILE"] = "absent";
  EXPECT_TRUE(afresh().contains("\"absent\""));
  environment.variables["AWS_ACCESS_KEY_ID"] = "half";
  EXPECT_TRUE(afresh().contains("the secret key is missing"));
  EXPECT_TRUE(network.asked.empty());
}

TEST_F(KeyChain, DisabledMetadataIsNeverAsked) {
  environment.variables["AWS_EC2_METADATA_DISABLED"] = "TRUE";
  EXPECT_TRUE(current().contains("found no AWS credentials"));
  EXPECT_TRUE(network.asked.empty());
}

TEST_F(KeyChain, KeysAreRefreshedAheadAndKeptWhileTheyWorkIfThatFails) {
  EXPECT_EQ(current(), "node");
  generation = "2";
  loop.advance(44min);
  EXPECT_EQ(current(), "node");
  loop.advance(1min);
  EXPECT_EQ(current(), "node2");
  is_down = true;
  loop.advance(59min);
  EXPECT_EQ(current(), "node2");
  loop.advance(2min);
  EXPECT_TRUE(current().contains("HTTP 500"));
  is_down = false;
  loop.advance(30s);
  EXPECT_EQ(current(), "node2");
}

}  // namespace
}  // namespace lifeboat::aws

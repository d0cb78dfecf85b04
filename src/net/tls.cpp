#include "net/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>

namespace lifeboat::net {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

Bio reader_of(const std::string& pem) { return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free}; }

// OpenSSL would otherwise ask for one on the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::vector<Certificate> read_certificates(const std::string& pem) {
  const Bio reader = reader_of(pem);
  std::vector<Certificate> certificates;
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, no_password, nullptr)) {
    certificates.emplace_back(certificate, X509_free);
  }
  ERR_clear_error();
  return certificates;
}

Result<std::string> system_authorities(const Environment& environment) {
  if (const std::string chosen = environment.get("SSL_CERT_FILE"); !chosen.empty()) {
    return read_file(chosen);
  }
  constexpr std::array bundles = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                  "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
  const auto* found = std::ranges::find_if(bundles, file_exists);
  if (found == bundles.end()) {
    return fail("found no certificate authorities: install ca-certificates, or set SSL_CERT_FILE");
  }
  return read_file(*found);
}

Result<> trust(SSL_CTX* context, const Result<std::string>& pem) {
  RETURN_IF_ERROR(pem);
  const auto authorities = read_certificates(*pem);
  if (authorities.empty()) {
    return fail("the certificate authority holds no PEM certificate");
  }
  for (const Certificate& authority : authorities) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get());
  }
  // As in Go, a trusted certificate need not be a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  return {};
}

Result<> identify(SSL_CTX* context, const TlsSettings& settings) {
  const auto chain = read_certificates(settings.client_certificate);
  if (chain.empty()) {
    return fail("the client certificate is missing, or is not PEM");
  }
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(reader_of(settings.client_key).get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  if (!key) {
    ERR_clear_error();
    return fail("the client key is missing, or is not unencrypted PEM");
  }
  if (SSL_CTX_use_cert_and_key(context, chain.front().get(), key.get(), nullptr, 1) != 1) {
    return fail("using the client certificate with its key: {}", take_tls_error());
  }
  for (std::size_t index = 1; index < chain.size(); ++index) {
    SSL_CTX_add1_chain_cert(context, chain[index].get());
  }
  return {};
}

}  // namespace

Result<TlsContext> make_tls_context(const TlsSettings& settings, const Environment& environment) {
  // The host's openssl.cnf may name modules, which a static binary cannot load.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  TlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) {
    return fail("setting up TLS: {}", take_tls_error());
  }
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  // HTTP marks the end of its own messages.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  Result<> ready;
  if (!settings.skip_verification) {
    ready = trust(context.get(), settings.authorities.empty() ? system_authorities(environment) : settings.authorities);
  }
  if (ready && (!settings.client_certificate.empty() || !settings.client_key.empty())) {
    ready = identify(context.get(), settings);
  }
  RETURN_IF_ERROR(ready);
  return context;
}

std::string take_tls_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection was closed";
}

}  // namespace lifeboat::net

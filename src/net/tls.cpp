#include "net/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <ctime>

namespace lifeboat::net {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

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

// `role` is "client" or "server".
Result<> identify(SSL_CTX* context, const KeyPair& pair, std::string_view role) {
  const auto chain = read_certificates(pair.certificate);
  if (chain.empty()) {
    return fail("the {} certificate is missing, or is not PEM", role);
  }
  const Key key(PEM_read_bio_PrivateKey(reader_of(pair.key).get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  if (!key) {
    ERR_clear_error();
    return fail("the {} key is missing, or is not unencrypted PEM", role);
  }
  if (SSL_CTX_use_cert_and_key(context, chain.front().get(), key.get(), nullptr, 1) != 1) {
    return fail("using the {} certificate with its key: {}", role, take_tls_error());
  }
  for (std::size_t index = 1; index < chain.size(); ++index) {
    SSL_CTX_add1_chain_cert(context, chain[index].get());
  }
  return {};
}

// The host's openssl.cnf may name modules, which a static binary cannot load.
void start_openssl() { OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr); }

Result<TlsContext> new_context(const SSL_METHOD* method) {
  start_openssl();
  TlsContext context(SSL_CTX_new(method), SSL_CTX_free);
  if (!context) {
    return fail("setting up TLS: {}", take_tls_error());
  }
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  // HTTP marks the end of its own messages.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  return context;
}

std::string take_text(BIO* memory) {
  std::string text(BIO_ctrl_pending(memory), '\0');
  BIO_read(memory, text.data(), static_cast<int>(text.size()));
  return text;
}

Time time_of(const ASN1_TIME* time) {
  std::tm parts{};
  return ASN1_TIME_to_tm(time, &parts) == 1 ? Time{Seconds{timegm(&parts)}} : Time{};
}

bool add_extension(X509* certificate, int kind, const std::string& value) {
  const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
      X509V3_EXT_nconf_nid(nullptr, nullptr, kind, value.c_str()), X509_EXTENSION_free);
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

}  // namespace

Result<KeyPair> make_self_signed(const std::string& host, Time from, Time until) {
  start_openssl();
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Certificate owned(X509_new(), X509_free);
  const Bio memory(BIO_new(BIO_s_mem()), BIO_free);
  X509* certificate = owned.get();
  const auto seconds = [](Time time) { return std::chrono::floor<Seconds>(time).time_since_epoch().count(); };
  constexpr std::array<unsigned char, 9> common_name = {"lifeboat"};
  const bool is_signed =
      key && owned && memory && X509_set_version(certificate, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_int64(X509_get_serialNumber(certificate), from.time_since_epoch().count()) == 1 &&
      ASN1_TIME_set(X509_getm_notBefore(certificate), seconds(from)) != nullptr &&
      ASN1_TIME_set(X509_getm_notAfter(certificate), seconds(until)) != nullptr &&
      X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC, common_name.data(),
                                 -1, -1, 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(certificate)) == 1 &&
      X509_set_pubkey(certificate, key.get()) == 1 && add_extension(certificate, NID_subject_alt_name, "DNS:" + host) &&
      add_extension(certificate, NID_ext_key_usage, "serverAuth") &&
      X509_sign(certificate, key.get(), EVP_sha256()) > 0;
  KeyPair pair;
  if (is_signed && PEM_write_bio_X509(memory.get(), certificate) == 1) {
    pair.certificate = take_text(memory.get());
    if (PEM_write_bio_PrivateKey(memory.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1) {
      pair.key = take_text(memory.get());
      return pair;
    }
  }
  return fail("making a certificate: {}", take_tls_error());
}

Result<ServerCertificate> load_server_certificate(const KeyPair& pair, const std::string& host) {
  const auto context = new_context(TLS_server_method());
  RETURN_IF_ERROR(context);
  RETURN_IF_ERROR(identify(context->get(), pair, "server"));
  X509* certificate = SSL_CTX_get0_certificate(context->get());
  if (X509_check_host(certificate, host.data(), host.size(), X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr) != 1) {
    return fail("the certificate is not for {}", host);
  }
  SSL_CTX_set_session_cache_mode(context->get(), SSL_SESS_CACHE_OFF);
  return ServerCertificate{*context, time_of(X509_get0_notBefore(certificate)),
                           time_of(X509_get0_notAfter(certificate))};
}

Result<TlsContext> make_tls_context(const TlsSettings& settings, const Environment& environment) {
  const auto made = new_context(TLS_client_method());
  RETURN_IF_ERROR(made);
  TlsContext context = *made;
  Result<> ready;
  if (!settings.skip_verification) {
    ready = trust(context.get(), settings.authorities.empty() ? system_authorities(environment) : settings.authorities);
  }
  if (ready && (!settings.client_certificate.empty() || !settings.client_key.empty())) {
    ready = identify(context.get(), {settings.client_certificate, settings.client_key}, "client");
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

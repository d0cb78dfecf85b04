#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "net/network.hpp"

// Makes OpenSSL contexts from authorities and certificates that are given as text.
namespace lifeboat::net {

using TlsContext = std::shared_ptr<SSL_CTX>;

// Without authorities of its own, it trusts the file named by SSL_CERT_FILE, or else the system's bundle.
Result<TlsContext> make_tls_context(const TlsSettings& settings, const Environment& environment);

// Both are PEM text.
struct KeyPair {
  std::string certificate;
  std::string key;
};

// A certificate for a server with that DNS name. It is its own authority.
Result<KeyPair> make_self_signed(const std::string& host, Time from, Time until);

struct ServerCertificate {
  TlsContext context;
  Time from;
  Time until;
};
// Fails unless the key is the certificate's, and the certificate is for `host`.
Result<ServerCertificate> load_server_certificate(const KeyPair& pair, const std::string& host);

// Why the last OpenSSL call failed. Empties OpenSSL's queue of errors.
std::string take_tls_error();

}  // namespace lifeboat::net

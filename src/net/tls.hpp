#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "net/network.hpp"

// Makes an OpenSSL context from authorities and a client certificate that are given as text.
namespace lifeboat::net {

using TlsContext = std::shared_ptr<SSL_CTX>;

// Without authorities of its own, it trusts the file named by SSL_CERT_FILE, or else the system's bundle.
Result<TlsContext> make_tls_context(const TlsSettings& settings, const Environment& environment);

// Why the last OpenSSL call failed. Empties OpenSSL's queue of errors.
std::string take_tls_error();

}  // namespace lifeboat::net

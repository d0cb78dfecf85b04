"""A throwaway certificate authority, kept in a folder so that several processes can share it."""

import ipaddress
import ssl
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

LOOPBACK_NAMES = ("127.0.0.1", "::1", "localhost")


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )


def _builder(
    name: str, groups: Sequence[str], key: ec.EllipticCurvePrivateKey, days: tuple[int, int] = (-1, 1)
) -> x509.CertificateBuilder:
    subject = [x509.NameAttribute(NameOID.COMMON_NAME, name)]
    subject += [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    now = datetime.now(UTC)
    return x509.CertificateBuilder(
        subject_name=x509.Name(subject),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now + timedelta(days=days[0]),
        not_valid_after=now + timedelta(days=days[1]),
    )


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def self_signed(host: str, days: tuple[int, int]) -> tuple[bytes, bytes]:
    """A certificate and its key. It is valid between those two numbers of days from now."""
    key = ec.generate_private_key(ec.SECP256R1())
    certificate = (
        _builder("self-signed", (), key, days)
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "self-signed")]))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(serialization.Encoding.PEM), _key_pem(key)


class Authority:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.certificate = folder / "ca.crt"
        self.key = folder / "ca.key"
        if self.certificate.exists():
            return
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = (
            _builder("lab", (), key)
            .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "lab")]))
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .sign(key, hashes.SHA256())
        )
        self.key.write_bytes(_key_pem(key))
        self.certificate.write_bytes(certificate.public_bytes(serialization.Encoding.PEM))

    def issue(self, name: str, groups: Sequence[str] = (), hosts: Sequence[str] = ()) -> Path:
        """Returns a file that holds both the certificate and its key."""
        own_key = serialization.load_pem_private_key(self.key.read_bytes(), None)
        assert isinstance(own_key, ec.EllipticCurvePrivateKey)
        key = ec.generate_private_key(ec.SECP256R1())
        issuer = x509.load_pem_x509_certificate(self.certificate.read_bytes()).subject
        builder = _builder(name, groups, key).issuer_name(issuer)
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(map(_alternative_name, hosts)), critical=False)
        path = self._folder / f"{uuid.uuid4().hex}.pem"
        path.write_bytes(
            builder.sign(own_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM) + _key_pem(key)
        )
        return path

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.issue("server", hosts=LOOPBACK_NAMES))
        return context

    def client_context(self, identity: Path | None = None) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.certificate)
        if identity:
            context.load_cert_chain(identity)
        return context

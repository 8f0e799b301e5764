"""Mutual TLS 1.3 with pinned certificates, in memory."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from fedwarren.jobs.keys.identity import Keyring


def pinned_context(keyring: Keyring, peer: str, *, is_server: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if is_server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED
    if is_server:
        context.num_tickets = 0
    context.load_verify_locations(cadata=b"".join(c.der for c in keyring.certificates(peer)))
    with (
        _as_path(keyring.identity.certificate.pem.encode()) as certificate,
        _as_path(keyring.identity.private_pem()) as key,
    ):
        context.load_cert_chain(certificate, key)
    return context


@contextmanager
def _as_path(text: bytes) -> Iterator[str]:
    """`ssl` loads keys only from paths. A pipe has one, and leaves no copy on a disk."""
    reading, writing = os.pipe()
    try:
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(text)
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)

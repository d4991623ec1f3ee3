"""Whom to trust over TLS, for FFmpeg's connections and for Python's."""

import os
import ssl
from pathlib import Path

from detector.io.media.urls import host_of

UNVERIFIED = "PEDHOG_UNVERIFIED_HOSTS"
_DEBIAN_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")


def tls_options(url: str) -> dict[str, str]:
    """Before PyAV 19, FFmpeg verifies only if it is asked to."""
    if _is_unverified(url):
        return {"tls_verify": "0"}
    bundle = _bundle()
    return {"tls_verify": "1"} | ({"ca_file": bundle} if bundle else {})


def tls_context(url: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=_bundle(), capath=os.environ.get("SSL_CERT_DIR"))
    # As FFmpeg does, accept the plain certificates and the older ciphers that cameras have.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.set_ciphers("DEFAULT")
    if _is_unverified(url):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context


def distrust(url: str, complaint: str) -> str:
    """The cause and the remedy, from what a TLS library said as it refused a certificate."""
    anyway = f"{UNVERIFIED}={host_of(url)} to connect without a check"
    if "match" in complaint:
        return f"its certificate is for another name; use that name, or set {anyway}"
    return (
        "its certificate is self-signed, expired or from an unknown authority; "
        f"set SSL_CERT_FILE to a copy of it to trust it, or {anyway}"
    )


def _bundle() -> str | None:
    """PyAV's wheels look only where Red Hat keeps the authorities. Python heeds SSL_CERT_FILE."""
    bundle = ssl.get_default_verify_paths().cafile or _DEBIAN_BUNDLE
    return str(bundle) if Path(bundle).is_file() else None


def _is_unverified(url: str) -> bool:
    return host_of(url) in os.environ.get(UNVERIFIED, "").lower().replace(",", " ").split()

"""Where a site's database is, and how safely it must be reached."""

import ipaddress
import ssl
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from fvdevice.errors import BadInput
from fvdevice.store.membership import Address

_EXAMPLE = "postgresql://USER@HOST:PORT/DATABASE"


def parse_address(url: str, ca: Path | None) -> Address:
    """No message repeats the URL, which may hold a password."""
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        given = {}
    if "password" in given:
        raise BadInput(
            "password_in_url",
            "A password in the URL shows in the process list. Take it out, and type it when "
            "asked or use --password-file. If others use this machine, change the password.",
        )
    host, port, sslmode = given.pop("host", ""), given.pop("port", "5432"), given.pop("sslmode", "")
    user, database = given.pop("user", ""), given.pop("dbname", "")
    if root := given.pop("sslrootcert", None):
        ca = ca or Path(root)
    if given or not (host and user and database and port.isdecimal()) or set(host) & set(",@"):
        raise BadInput("bad_url", f"Give the database as {_EXAMPLE}, with nothing more.")
    if ca is None and (not _is_local(host) or sslmode not in ("", "disable", "allow", "prefer")):
        raise BadInput(
            "tls_required",
            f"The connection to {host} needs verified TLS. Give --ca, with the certificate of "
            "the authority that signed the server's.",
        )
    return Address(host, int(port), database, user, _read_certificates(ca) if ca else None)


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost" or host.startswith("/")


def _read_certificates(path: Path) -> bytes:
    try:
        ssl.create_default_context(cafile=path)
    except ssl.SSLError:
        raise BadInput("bad_ca", f"{path} holds no certificate in PEM form. Check --ca.") from None
    return path.read_bytes()

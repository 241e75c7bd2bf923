"""QGIS's proxy and the system's certificates, as the variables that pip and uv read."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import quote, urlsplit

from qgis.core import QgsApplication, QgsNetworkAccessManager, QgsSettings
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy, QNetworkProxyFactory, QNetworkProxyQuery, QSslConfiguration

from ..jobs import Refusal
from .translation import tr

_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy", "PIP_PROXY")
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")


def proxy_variables(url: str) -> dict[str, str]:
    """For QGIS's proxy; the system's may depend on `url`. Variables, since anyone can read a command line."""
    if not QgsSettings().value("proxy/proxyEnabled", False, bool):
        return {}
    manager = QgsNetworkAccessManager()  # a new one, which reads the settings as they are now
    manager.setupDefaultProxyAndCache()
    proxy = manager.fallbackProxy()
    if manager.useSystemProxy():
        proxy = QNetworkProxyFactory.systemProxyForQuery(QNetworkProxyQuery(QUrl(url)))[0]
    if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy:
        raise Refusal(
            tr(
                "The engine cannot be downloaded through a SOCKS proxy. Choose an HTTP proxy under Settings > Options "
                "> Network, or install from a folder of wheels."
            )
        )
    if not proxy.hostName():
        return {}
    login = f"{quote(proxy.user(), '')}:{quote(proxy.password(), '')}@" if proxy.user() else ""
    variables = dict.fromkeys(_PROXY_VARIABLES, f"http://{login}{proxy.hostName()}:{proxy.port()}")
    direct = [urlsplit(one).hostname or one for one in [*manager.noProxyList(), *manager.excludeList()] if one.strip()]
    return variables | dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(direct))


def certificate_variables(bundle: Path, pips_own: str = "") -> dict[str, str]:
    """Gather all that the system, QGIS and the user trust into one file. Each tool reads only one, and OSGeo4W
    points them at a list that lacks a company's own authority.
    """
    trusted = [*QSslConfiguration.systemCaCertificates(), *QgsApplication.authManager().trustedCaCerts()]
    files = {Path(name) for name in [pips_own, *map(os.environ.get, _CERTIFICATE_VARIABLES)] if name}
    texts = [bytes(one.toPem()) for one in trusted] + [file.read_bytes() for file in files if file.is_file()]
    bundle.write_bytes(b"\n".join(dict.fromkeys(texts)))
    return dict.fromkeys(_CERTIFICATE_VARIABLES, str(bundle)) if texts else {}


def without_passwords(line: str) -> str:
    """For the log: the login in any address is blanked."""
    return re.sub(r"(?<=://)\S*@", "****@", line)

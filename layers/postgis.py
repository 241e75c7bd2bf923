"""Statements for a PostGIS server."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsDataSourceUri, QgsException, QgsProviderConnectionException, QgsProviderRegistry


def execute(uri: QgsDataSourceUri, statements: str) -> list[list[Any]]:
    """PostgreSQL runs statements that are sent together as one transaction."""
    try:
        metadata = QgsProviderRegistry.instance().providerMetadata("postgres")
        return list(metadata.createConnection(uri.connectionInfo(False), {}).executeSql(statements))
    except (QgsProviderConnectionException, QgsException) as error:  # QGIS 3.22 raises the second
        raise OSError(str(error)) from None


def table(uri: QgsDataSourceUri) -> str:
    return f"{quoted(uri.schema() or 'public')}.{quoted(uri.table())}"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"

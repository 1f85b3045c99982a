"""Application Insights keeps one store under two sets of names: the classic ones and the workspace's."""

from typing import Literal

WORKSPACE_TABLES = {
    "requests": "AppRequests",
    "dependencies": "AppDependencies",
    "exceptions": "AppExceptions",
    "traces": "AppTraces",
    "customEvents": "AppEvents",
    "customMetrics": "AppMetrics",
    "pageViews": "AppPageViews",
    "availabilityResults": "AppAvailabilityResults",
    "performanceCounters": "AppPerformanceCounters",
    "browserTimings": "AppBrowserTimings",
}
"""Each classic table with its workspace name."""

WORKSPACE_COLUMNS = {
    "timestamp": "TimeGenerated",
    "id": "Id",
    "name": "Name",
    "url": "Url",
    "duration": "DurationMs",
    "itemCount": "ItemCount",
    "success": "Success",
    "resultCode": "ResultCode",
    "performanceBucket": "PerformanceBucket",
    "operation_Name": "OperationName",
    "operation_Id": "OperationId",
    "operation_ParentId": "ParentId",
    "operation_SyntheticSource": "SyntheticSource",
    "cloud_RoleName": "AppRoleName",
    "cloud_RoleInstance": "AppRoleInstance",
    "application_Version": "AppVersion",
    "customDimensions": "Properties",
    "customMeasurements": "Measurements",
    "type": "DependencyType",
    "target": "Target",
    "data": "Data",
    "session_Id": "SessionId",
    "user_Id": "UserId",
    "user_AuthenticatedId": "UserAuthenticatedId",
    "user_AccountId": "UserAccountId",
    "client_IP": "ClientIP",
    "client_City": "ClientCity",
    "client_CountryOrRegion": "ClientCountryOrRegion",
    "appId": "ResourceGUID",
}
"""Each classic column with its workspace name. Classic ``success`` is a string, and ``type`` is a dependency's."""

_DYNAMIC = {"Properties", "Measurements"}
_NOT_TEXT = {"TimeGenerated", "DurationMs", "ItemCount", "Success", *_DYNAMIC}
# In a table that is no export of Application Insights, columns with these classic names may well hold numbers.
_EVERYDAY_WORDS = {"id", "name", "type", "target", "data"}


def canonical_table(name: str) -> str:
    """The workspace spelling; any other name comes back as it is."""
    return WORKSPACE_TABLES.get(name, name)


def is_application_table(name: str) -> bool:
    return canonical_table(name) in WORKSPACE_TABLES.values()


def canonical_column(name: str) -> str:
    """The workspace spelling; any other name comes back as it is."""
    return WORKSPACE_COLUMNS.get(name, name)


def declared_type(column: str) -> Literal["string", "dynamic"] | None:
    """The type of a well-known column whose cells would mislead: the version 2.10 is not 2.1, nor 007 the code 7."""
    name = canonical_column(column)
    if name in _DYNAMIC:
        return "dynamic"
    known = name in WORKSPACE_COLUMNS.values() and name not in _NOT_TEXT
    return "string" if known and column not in _EVERYDAY_WORDS else None

// Lets one identity read one workspace or component. A module, because each lies in a resource group of its own.

param sourceId string
param principalId string

var logAnalyticsReader = '73c42c96-874c-492b-b04d-ab87d138a893'
var monitoringReader = '43d0d8ad-25c7-4714-9337-8ba259a9fe05'
var isWorkspace = contains(toLower(sourceId), '/providers/microsoft.operationalinsights/workspaces/')

resource workspace 'Microsoft.OperationalInsights/workspaces@2023-09-01' existing = {
  name: last(split(sourceId, '/'))
}

resource component 'Microsoft.Insights/components@2020-02-02' existing = {
  name: last(split(sourceId, '/'))
}

resource onWorkspace 'Microsoft.Authorization/roleAssignments@2022-04-01' = if (isWorkspace) {
  scope: workspace
  name: guid(workspace.id, principalId, logAnalyticsReader)
  properties: {
    principalId: principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', logAnalyticsReader)
  }
}

resource onComponent 'Microsoft.Authorization/roleAssignments@2022-04-01' = if (!isWorkspace) {
  scope: component
  name: guid(component.id, principalId, monitoringReader)
  properties: {
    principalId: principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', monitoringReader)
  }
}

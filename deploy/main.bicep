// The record store of rca-azure, and the least roles that an Azure SRE Agent needs on it and on its sources.
// Deploy it to a resource group that the agent does not manage: whoever manages the account can rewrite the ledger.

@description('The storage account to create.')
@minLength(3)
@maxLength(24)
param accountName string = 'rca${uniqueString(resourceGroup().id)}'

param location string = resourceGroup().location

@description('The object ID of the managed identity that the server runs as.')
param agentPrincipalId string

@description('The names of the resource group that holds the agent, and of those that it manages.')
@minLength(1)
param agentResourceGroups string[]

@description('The object IDs of the users or groups who approve, sign off and purge.')
@minLength(1)
param reviewerPrincipalIds string[]

@description('The resource IDs of the Log Analytics workspaces and Application Insights components that it may read.')
param sourceIds string[] = []

@description('An overwritten or purged record can be restored until it is this many days old.')
@minValue(1)
param versionDays int = 30

// Stops the deployment by reading a property that does not exist. Older releases of Bicep have no fail().
func checked(value string, holds bool, problem string) string => { ok: value }[holds ? 'ok' : problem]

var blobDataReader = '2a2b9908-6ea1-4ae2-8e65-a410df84e7d1'
var blobDataContributor = 'ba92f5b4-2d11-453d-a403-e96b0029c9fe'

// The ledger holds people's decisions, so the agent only reads it.
var containers = [
  { name: 'records', agentRole: blobDataContributor, versionDays: versionDays }
  { name: 'ledger', agentRole: blobDataReader, versionDays: versionDays }
  // Versioning covers the whole account, and a key's last version would undo its purge.
  { name: 'keys', agentRole: blobDataContributor, versionDays: 0 }
]

var managedByTheAgent = contains(map(agentResourceGroups, name => toLower(name)), toLower(resourceGroup().name))
var reviewerGrants = flatten(map(
  range(0, length(containers)),
  index => map(
    reviewerPrincipalIds,
    id => {
      container: index
      principalId: checked(id, toLower(id) != toLower(agentPrincipalId), 'The agent cannot be its own reviewer')
    }
  )
))

resource account 'Microsoft.Storage/storageAccounts@2023-05-01' = {
  name: checked(accountName, !managedByTheAgent, 'Deploy to a resource group that the agent does not manage')
  location: location
  kind: 'StorageV2'
  sku: { name: 'Standard_LRS' }
  properties: {
    // A shared key would bypass every role below.
    allowSharedKeyAccess: false
    defaultToOAuthAuthentication: true
    allowBlobPublicAccess: false
    allowCrossTenantReplication: false
    supportsHttpsTrafficOnly: true
    minimumTlsVersion: 'TLS1_2'
  }
}

resource blobs 'Microsoft.Storage/storageAccounts/blobServices@2023-05-01' = {
  parent: account
  name: 'default'
  properties: {
    isVersioningEnabled: true
    // Soft delete would keep a purged key.
    deleteRetentionPolicy: { enabled: false }
  }
}

resource container 'Microsoft.Storage/storageAccounts/blobServices/containers@2023-05-01' = [
  for each in containers: {
    parent: blobs
    name: each.name
    properties: { publicAccess: 'None' }
  }
]

resource expiry 'Microsoft.Storage/storageAccounts/managementPolicies@2023-05-01' = {
  parent: account
  name: 'default'
  properties: {
    policy: {
      rules: [
        for each in containers: {
          name: '${each.name}Versions'
          type: 'Lifecycle'
          enabled: true
          definition: {
            filters: { blobTypes: ['blockBlob', 'appendBlob'], prefixMatch: ['${each.name}/'] }
            actions: { version: { delete: { daysAfterCreationGreaterThan: each.versionDays } } }
          }
        }
      ]
    }
  }
  dependsOn: [blobs]
}

resource agentRoles 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for (each, index) in containers: {
    scope: container[index]
    name: guid(container[index].id, agentPrincipalId, each.agentRole)
    properties: {
      principalId: agentPrincipalId
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', each.agentRole)
    }
  }
]

resource reviewerRoles 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for grant in reviewerGrants: {
    scope: container[grant.container]
    name: guid(container[grant.container].id, grant.principalId, blobDataContributor)
    properties: {
      principalId: grant.principalId
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', blobDataContributor)
    }
  }
]

module sourceRoles 'source-reader.bicep' = [
  for id in sourceIds: {
    name: 'rca-reader-${uniqueString(id, agentPrincipalId)}'
    scope: resourceGroup(split(id, '/')[2], split(id, '/')[4])
    params: { sourceId: id, principalId: agentPrincipalId }
  }
]

@description('The value of store.account_url in rca.yaml.')
output accountUrl string = account.properties.primaryEndpoints.blob

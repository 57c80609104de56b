"""The names of the connector's options."""


class Constants:
    WorkspaceId = "workspaceId"
    DatabaseName = "databaseName"
    DatawarehouseId = "datawarehouseId"
    LakehouseId = "lakehouseId"

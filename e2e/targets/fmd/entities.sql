-- Registers the demonstration table, as the framework's set-up notebook would.
DECLARE @workspace uniqueidentifier = '{{LH_DATA_LANDINGZONE.workspaceId}}';
EXEC integration.sp_UpsertWorkspace @workspace, 'Data';
EXEC integration.sp_UpsertLakehouse '{{LH_DATA_LANDINGZONE.id}}', @workspace, 'LH_DATA_LANDINGZONE';
EXEC integration.sp_UpsertLakehouse '{{LH_BRONZE_LAYER.id}}', @workspace, 'LH_BRONZE_LAYER';
EXEC integration.sp_UpsertLakehouse '{{LH_SILVER_LAYER.id}}', @workspace, 'LH_SILVER_LAYER';
EXEC integration.sp_UpsertConnection '00000000-0000-0000-0000-000000000000', 'OneLake', 'ONELAKE', 1;

DECLARE @connection int = (SELECT ConnectionId FROM integration.Connection WHERE Type = 'ONELAKE');
EXEC integration.sp_UpsertDataSource
    @ConnectionId = @connection, @Name = 'LH_DATA_LANDINGZONE', @Namespace = 'ONELAKE', @Type = 'ONELAKE_TABLES_01',
    @Description = 'Tables of the landing zone';

DECLARE @source int = (SELECT DataSourceId FROM integration.DataSource WHERE Type = 'ONELAKE_TABLES_01');
EXEC integration.sp_UpsertLandingzoneBronzeSilver
    @DataSourceId = @source, @WorkspaceGuid = @workspace, @SourceSchema = 'in', @SourceName = 'customer',
    @TargetSchema = 'in', @TargetName = 'customer', @SourceCustomSelect = '', @FileName = 'customer',
    @FilePath = 'fmd', @FileType = 'parquet', @IsIncremental = 0, @CustomNotebookName = '', @PrimaryKeys = 'CustomerId';

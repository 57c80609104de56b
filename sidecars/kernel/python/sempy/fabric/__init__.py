"""Fabric, as Semantic Link shows it."""

from muslin_kernel.refusing import lacking
from sempy.fabric import exceptions
from sempy.fabric._clients import FabricRestClient, PowerBIRestClient
from sempy.fabric._items import (
    create_lakehouse,
    create_notebook,
    create_workspace,
    delete_item,
    delete_workspace,
    get_artifact_id,
    get_lakehouse_id,
    get_notebook_workspace_id,
    get_workspace_id,
    list_capacities,
    list_items,
    list_workspaces,
    resolve_dataset_id,
    resolve_dataset_name,
    resolve_dataset_name_and_id,
    resolve_folder_id,
    resolve_item_id,
    resolve_item_name,
    resolve_workspace_id,
    resolve_workspace_name,
    resolve_workspace_name_and_id,
)

__all__ = [
    "FabricRestClient",
    "PowerBIRestClient",
    "create_lakehouse",
    "create_notebook",
    "create_workspace",
    "delete_item",
    "delete_workspace",
    "exceptions",
    "get_artifact_id",
    "get_lakehouse_id",
    "get_notebook_workspace_id",
    "get_workspace_id",
    "list_capacities",
    "list_items",
    "list_workspaces",
    "resolve_dataset_id",
    "resolve_dataset_name",
    "resolve_dataset_name_and_id",
    "resolve_folder_id",
    "resolve_item_id",
    "resolve_item_name",
    "resolve_workspace_id",
    "resolve_workspace_name",
    "resolve_workspace_name_and_id",
]

OF_MODELS = """
    DataCategory FabricDataFrame FabricSeries MetadataKeys ModelCalcDependencies RefreshExecutionDetails TOMWrapper
    Trace TraceConnection connect_semantic_model create_tom_server create_trace_connection evaluate_dax
    evaluate_measure execute_tmsl execute_xmla get_model_calc_dependencies get_refresh_execution_details get_roles
    get_row_level_security_permissions get_tmsl list_annotations list_calculation_items list_columns list_datasets
    list_datasources list_expressions list_hierarchies list_measures list_partitions list_perspectives
    list_refresh_requests list_relationship_violations list_relationships list_tables list_translations
    model_memory_analyzer plot_relationships read_parquet read_table refresh_dataset refresh_tom_cache run_model_bpa
    translate_semantic_model
"""
OF_THE_API = """
    CognitiveServiceRestClient create_folder delete_folder get_item get_item_definition get_sku_size list_apps
    list_dataflow_storage_accounts list_dataflows list_folders list_gateways list_reports move_folder rename_folder
    resolve_folder_path run_notebook_job set_service_principal
"""
__getattr__ = lacking(
    __name__,
    {OF_MODELS: "call `executeQueries` with `PowerBIRestClient`", OF_THE_API: "call the API with `FabricRestClient`"},
)

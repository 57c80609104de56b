orchard:
  target: muslin
  outputs:
    muslin:
      type: fabricspark
      method: livy
      workspaceid: "{{ env_var('WORKSPACE_ID') }}"
      lakehouseid: "{{ env_var('LAKEHOUSE_ID') }}"
      lakehouse: LH
      schema: "{{ env_var('SCHEMA') }}"
      authentication: SPN
      tenant_id: "{{ env_var('AZURE_TENANT_ID') }}"
      client_id: "{{ env_var('AZURE_CLIENT_ID') }}"
      client_secret: "{{ env_var('AZURE_CLIENT_SECRET') }}"
      high_concurrency: "{{ env_var('HIGH_CONCURRENCY') | as_bool }}"
      spark_config: { name: orchard }
      poll_wait: 1
      threads: 2

tailor:
  target: muslin
  outputs:
    muslin:
      type: fabric
      host: "{{ env_var('SQL_SERVER') }}"
      database: WH
      schema: shop
      authentication: environment
      threads: 4

name: tailor
profile: tailor
version: "1.0"
flags:
  send_anonymous_usage_stats: false
seeds:
  tailor:
    orders:
      +column_types: { price: "decimal(9,2)", placed: "datetime2(6)" }

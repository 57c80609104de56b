name: orchard
profile: orchard
version: "1.0"
flags:
  send_anonymous_usage_stats: false

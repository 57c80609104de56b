"""What has a name: databases, which are lakehouses or their schemas, and the tables and views in them."""

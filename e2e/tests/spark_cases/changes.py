"""CREATE TABLE, INSERT, UPDATE, DELETE and MERGE."""


def run(spark, *statements):
    """What each statement gives, or the name of its error."""
    found = []
    for statement in statements:
        try:
            found.append(sorted(str(row.asDict()) for row in spark.sql(statement).collect()))
        except Exception as error:
            found.append(type(error).__name__)
    return found


def case_insert(spark):
    return run(
        spark,
        "CREATE TABLE ins (day STRING, id INT NOT NULL COMMENT 'key', code VARCHAR(2), pad CHAR(3)) "
        "PARTITIONED BY (day)",
        "INSERT INTO ins VALUES ('a', 1.7, 'x', 'y'), ('b', 2, NULL, NULL)",
        "INSERT INTO ins (id, DAY) SELECT '3', 'c'",
        "WITH one AS (SELECT 'a' day, 4L id) INSERT INTO ins BY NAME SELECT id, day FROM one",
        "INSERT OVERWRITE ins PARTITION (day = 'b') VALUES (5, 'p', 'q')",
        "INSERT INTO ins REPLACE WHERE id > 3 AND day = 'a' SELECT 'a', 6, 'r', 's'",
        "INSERT INTO ins VALUES ('a', NULL, 'x', 'y')",
        "INSERT INTO ins VALUES ('a', 7, 'long', 'y')",
        "INSERT INTO ins VALUES ('a', 'seven', 'x', 'y')",
        "INSERT INTO ins VALUES ('a', 3000000000, 'x', 'y')",
        "INSERT INTO ins VALUES ('a', 7, 'x', 'y', 'z')",
        "INSERT INTO ins (id, nothing) VALUES (7, 7)",
        "INSERT INTO absent VALUES (1)",
        "SELECT * FROM ins",
    )


def case_create_and_replace(spark):
    return run(
        spark,
        "CREATE TABLE made AS SELECT 1 a, 'x' b",
        "CREATE TABLE made (a INT)",
        "CREATE TABLE IF NOT EXISTS made AS SELECT 2 z",
        "INSERT INTO made VALUES (NULL, NULL)",
        "CREATE OR REPLACE TABLE made TBLPROPERTIES ('team' = 'sales') AS SELECT a + 1 AS c FROM made",
        "REPLACE TABLE absent (a INT)",
        "CREATE TABLE doubled (a INT, A INT)",
        "SELECT * FROM made",
        "CREATE TABLE outside (a INT) LOCATION 'Files/outside'",
        "INSERT INTO outside VALUES (1)",
        "CREATE TABLE again USING DELTA LOCATION 'Files/outside'",
        "SELECT * FROM again",
    ), spark.sql("DESCRIBE HISTORY made").select("version", "operation")


def case_update_and_delete(spark):
    return run(
        spark,
        "CREATE TABLE upd PARTITIONED BY (part) AS SELECT int(id) id, int(id % 2) part, "
        "named_struct('a', 1, 'b', 'x') s, if(id = 5, NULL, 'n') name FROM range(6)",
        "UPDATE upd SET name = id * 10, s.b = 'y' WHERE id < 2",
        "UPDATE dbo.upd u SET u.part = 7 WHERE u.id = 2 AND part = 0",
        "UPDATE upd SET name = 'none' WHERE id > 100",
        "UPDATE upd SET id = 'text'",
        "UPDATE upd SET missing = 1",
        "UPDATE upd SET id = 1, ID = 2",
        "DELETE FROM upd WHERE name <> 'n' AND id > 0",
        "DELETE FROM upd WHERE part = 7",
        "SELECT * FROM upd",
        "DELETE FROM upd",
    ), spark.sql("DESCRIBE HISTORY upd").select("version", "operation")


def case_merge(spark):
    spark.sql(
        "SELECT * FROM VALUES (1, 'A', 0), (2, 'B', 1), (4, 'D', 0), (5, 'E', 1) t(id, name, gone)"
    ).createTempView("src")
    twice = "MERGE INTO mer t USING (SELECT 1 id FROM range(2)) s ON t.id = s.id"
    return run(
        spark,
        "CREATE TABLE mer AS SELECT * FROM VALUES (1, 'a'), (2, 'b'), (3, 'c'), (NULL, 'n') t(id, name)",
        """MERGE INTO mer USING src ON mer.id = src.id
           WHEN MATCHED AND gone = 1 THEN DELETE
           WHEN MATCHED THEN UPDATE SET name = CASE WHEN gone = 0 THEN mer.name || src.name END
           WHEN NOT MATCHED AND id < 5 THEN INSERT (id, name) VALUES (id, name)
           WHEN NOT MATCHED BY SOURCE AND id = 3 THEN UPDATE SET name = upper(name)""",
        "SELECT * FROM mer",
        f"{twice} WHEN MATCHED THEN UPDATE SET name = 'twice'",
        f"{twice} WHEN MATCHED THEN UPDATE SET *",
        f"{twice} WHEN MATCHED THEN DELETE",
        "MERGE INTO mer t USING src s ON t.id = s.id WHEN NOT MATCHED AND s.id = 5 THEN INSERT *",
        "MERGE WITH SCHEMA EVOLUTION INTO mer t USING (SELECT id, gone FROM src) s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        "SELECT * FROM mer",
    )


def case_change_data_feed(spark):
    return run(
        spark,
        "CREATE TABLE fed PARTITIONED BY (part) TBLPROPERTIES (delta.enableChangeDataFeed = true) "
        "AS SELECT id, id % 2 part, 'a' name FROM range(4)",
        "UPDATE fed SET name = 'b', part = 2 WHERE id = 0",
        "DELETE FROM fed WHERE id = 1",
        "MERGE INTO fed t USING (SELECT id, 0L part, 'm' name FROM range(3, 5)) s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT * "
        "WHEN NOT MATCHED BY SOURCE AND id = 2 THEN DELETE",
        "INSERT INTO fed REPLACE WHERE id > 3 VALUES (9, 0, 'r')",
        "INSERT OVERWRITE fed VALUES (10, 0, 'o')",
    ), spark.read.options(readChangeFeed=True, startingVersion=0).table("fed").drop("_commit_timestamp")


def case_constraints_and_features(spark):
    return run(
        spark,
        "CREATE TABLE rich (`the id` INT, at TIMESTAMP_NTZ, s STRUCT<a: INT>, n INT DEFAULT 7) PARTITIONED BY (n) "
        "TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableDeletionVectors' = 'true', "
        "'delta.feature.allowColumnDefaults' = 'supported')",
        "ALTER TABLE rich ADD CONSTRAINT positive CHECK (`the id` > 0)",
        "INSERT INTO rich VALUES (1, '2024-01-01 10:00:00', struct(1), DEFAULT), (2, NULL, NULL, 8)",
        "INSERT INTO rich (`the id`) VALUES (0)",
        "UPDATE rich SET `the id` = -1",
        "UPDATE rich SET n = DEFAULT, `the id` = 3 WHERE `the id` = 2",
        "SELECT * FROM rich",
        "CREATE TABLE ledger TBLPROPERTIES (delta.appendOnly = true) AS SELECT 1 id",
        "DELETE FROM ledger",
        "INSERT OVERWRITE ledger VALUES (2)",
        "SELECT * FROM ledger",
    )

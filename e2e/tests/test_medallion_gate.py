"""The save gate: each fault is reported with its file, its line and a fix, before anything runs."""

import json

import pytest
from medallions import Project

ORDERS, FACT, CUSTOMERS = "silver.orders", "gold.fact_sales", "gold.dim_customer"
HOOK = '[hooks]\nafter_clean = "transforms.tidy:tidy"\n\n[contract]\n'
EXCEPTION = '[[exception]]\nentity = "{}"\nrule = "{}"\nreason = "r"\napprover = "a"\nexpires = {}\n'

# The file, its old and new text, the line that is blamed, and words of the message and of the fix.
FAULTS = [
    (ORDERS, "watermark =", "watermrk =", "watermrk", "unknown field `watermrk`", "did you mean `watermark`"),
    (ORDERS, '"incremental"', '"incremantal"', "incremantal", "unknown variant", "did you mean `incremental`"),
    (ORDERS, 'order_id = "int64"', 'order_id = "int65"', "int65", "unknown type `int65`", "did you mean `int64`"),
    (ORDERS, 'case = "lower"', "case = lower", "case = lower", "", "correct this line"),
    (ORDERS, '"bronze.orders"', '"bronze.order"', "bronze.order", "no entity", "did you mean `bronze.orders`"),
    (ORDERS, '"bronze.orders"', '"gold.fact_sales"', "gold.fact_sales", "later layer", "earlier"),
    (ORDERS, '"bronze.orders"', '"silver.orders"', 'entity = "silver', "makes a loop", "something else"),
    (ORDERS, 'status = "string"', 'state = "string"', "state =", "has no column `state`", "did you mean `status`"),
    (ORDERS, '"cust_id" =', '"custid2" =', "custid2", "has no column `custid2`", "did you mean `cust_id`"),
    (ORDERS, "(discount,", "(discont,", "discont", "discont", "did you mean `discount`"),
    (ORDERS, "amount - coalesce(discount, 0)", "sum(amount)", "sum(amount)", "one row", "correct it"),
    (ORDERS, "status <> 'returned' or amount < 0", "amount + 1", "amount + 1", "", "correct it"),
    (ORDERS, 'column = "status"', 'column = "amount"', 'column = "amount"', "not text", "only text"),
    (ORDERS, "newest:modified_at", "newest:modifed_at", "modifed_at", "no column", "did you mean `modified_at`"),
    (ORDERS, "not_null = true\n", "", "keys = ", "requires the check `key_not_null`", "not_null = true"),
    (ORDERS, "[contract]\n", HOOK, "after_clean", "there is no transforms/tidy.py", "under transforms/"),
    (FACT, '"gold.dim_customer"', '"silver.customers"', "dimension = ", "not a dimension", "scd1"),
    (FACT, 'as_of = "order_date"', 'as_of = "status"', "as_of", "is string", "`date`"),
    (CUSTOMERS, '"segment"]', '"segmnt"]', "track", "no column `segmnt`", "did you mean `segment`"),
    ("silver.customers", 'table = "customer"', 'table = "client"', "client", "no key table", "keys/client.toml"),
    ("bronze.orders", '"landing/', '"../landing/', "files", "leads out", "within"),
    ("bronze.orders", "files =", "link =", "link", "not supported", "`table`"),
    ("layers.toml", '"gold"', '"meta"', '"meta"', "is taken", "another"),
    ("environments.toml", "[test]", '[test]\ncompute = "fabric"', "compute", "not supported", "`local`"),
    ("environments.toml", "[prod]", '[prod]\nworkspace = "workspace-test"', "[prod]", "both use", "its own"),
    ("metadata/keys/source_systems.toml", 'server_host = "crm.', 'password = "x', "password", "no `password`", "vault"),
]


@pytest.fixture
def project(workspace):
    return Project(workspace, sample=True)


def test_each_fault_has_its_file_its_line_and_a_fix(project):
    assert project.json("validate")["problems"] == []
    for name, old, new, blamed, message, fix in FAULTS:
        path = project.root / (name if name.endswith(".toml") else f"metadata/entities/{name}.toml")
        before = path.read_text()
        project.edit(name, old, new)
        line = next(number for number, text in enumerate(path.read_text().splitlines(), 1) if blamed in text)
        found = project.json("validate")["problems"]
        here = [it for it in found if (it["file"], it["line"]) == (str(path), line)]
        assert any(message in it["message"] and fix in it["fix"] for it in here), (new, line, found)
        path.write_text(before)


def test_a_renamed_column_shows_what_breaks_downstream_and_nothing_runs(project):
    project.edit(ORDERS, "net_amount", "net")
    assert "gold.fact_sales.toml:20: error: `silver.orders` has no column `net_amount`" in project.refused("run")
    listed = json.loads(project.workspace.muslin("ls", "--json").stdout)
    assert [it["type"] for it in listed[0]["items"]] == ["MedallionProject"]
    (finding,) = json.loads(project.workspace.muslin("check", project.root, "--json").stdout)["findings"]
    assert finding["file"].endswith("metadata/entities/gold.fact_sales.toml")


def test_custom_code_needs_an_owner_and_a_test_or_an_exception_that_has_not_expired(project):
    project.write("transforms/tidy.py", "def tidy(df, ctx):\n    return df\n")
    project.edit(ORDERS, "[contract]\n", HOOK)
    project.edit(ORDERS, 'owner = "data-team"\n', "")
    said = project.refused("validate")
    assert "has no owner" in said
    assert "has no test" in said
    lifted = EXCEPTION.format(ORDERS, "custom_code_owner", '"permanent"') + EXCEPTION.format(
        ORDERS, "custom_code_test", "DAY"
    )
    project.write("exceptions.toml", lifted.replace("DAY", "2999-01-01"))
    project.ok("validate")
    project.write("exceptions.toml", lifted.replace("DAY", '"2020-01-01"'))
    said = project.refused("validate")
    assert "exceptions.toml:12: error: the exception expired on 2020-01-01" in said
    assert "has no test" in said


def test_a_layer_limits_what_its_tables_read(project):
    project.edit("layers.toml", '"dag"', '"never"')
    project.edit("layers.toml", 'name = "gold"', 'name = "gold"\nreads_from = ["bronze"]')
    said = project.refused("validate")
    assert "`gold.dim_customer` is in the same layer" in said
    assert "`gold` may not read `silver`" in said


def test_init_offers_other_layers_and_overwrites_nothing(workspace, project):
    assert "exists, so nothing was written" in project.refused("init", code=2)
    other = workspace.root.with_name("other")
    assert workspace.muslin("medallion", "init", other, "--layers", "5").returncode == 0
    assert (other / "layers.toml").read_text().count("[[layer]]") == 5
    assert workspace.muslin("medallion", "validate", other).returncode == 0
    refusal = workspace.muslin("medallion", "run", workspace.root / "landing")
    assert (refusal.returncode, "is not a folder with a `layers.toml`" in refusal.stderr) == (2, True)
